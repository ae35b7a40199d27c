// Handles. Each is a number that is never used twice, so a stale one is always caught.
#pragma once

#include <cstdint>
#include <map>
#include <memory>

#include "reference/api.hpp"

namespace reference {

/// What handles name: "stream", "graph" and so on.
struct Kind {
  const char* name;
  CUresult bad_handle;  ///< The result for a handle that names no such object.
};

/// Anything with a handle, which is valid until destroy() or the destructor.
class Object : public std::enable_shared_from_this<Object> {
 public:
  explicit Object(const Kind& kind);
  Object(const Object&) = delete;
  Object& operator=(const Object&) = delete;
  virtual ~Object();

  [[nodiscard]] std::uint64_t id() const { return id_; }
  [[nodiscard]] const Kind& kind_of() const { return kind_; }

  /// Whether the client must release this object, or it leaks.
  [[nodiscard]] bool is_clients() const { return for_client_ != nullptr; }
  void give_to_client() { for_client_ = shared_from_this(); }
  /// May delete this object.
  void take_from_client();
  /// Ends the handle too, although the driver may still hold the object.
  void destroy();

 private:
  const Kind& kind_;
  std::uint64_t id_;
  std::shared_ptr<Object> for_client_;
};

Object* peek_object(std::uint64_t id, const Kind& kind);
Object& find_object(std::uint64_t id, const Kind& kind);

/// An object whose handles have the type `Handle`. `Self::kind` describes them.
template <class Self, class Handle>
struct Named : Object {
  [[nodiscard]] Handle handle() const { return (Handle)id(); }  // A pointer or an integer.
  [[nodiscard]] std::shared_ptr<Self> share() {
    return std::static_pointer_cast<Self>(shared_from_this());
  }

  /// A new object that belongs to the client.
  static Self& create() {
    const auto object = std::make_shared<Self>();
    object->give_to_client();
    return *object;
  }

  /// The object that `handle` names, or null.
  static Self* peek(Handle handle) {
    return static_cast<Self*>(peek_object((std::uint64_t)handle, Self::kind));
  }

  /// The object that `handle` names, or a refusal.
  static Self& find(Handle handle) {
    return static_cast<Self&>(find_object((std::uint64_t)handle, Self::kind));
  }

 private:
  friend Self;
  Named() : Object{Self::kind} {}
};

/// How many objects of each kind the client has yet to release.
std::map<std::string, std::size_t> count_clients_objects();

}  // namespace reference
