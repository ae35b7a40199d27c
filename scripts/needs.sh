# shellcheck shell=bash
# What the jobs need: how to tell that each thing is here, and the package that brings it on Debian
# and Ubuntu. Source this file, then call `provide NEED...`.

scripts=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
may_install=true
pinned_python=${scripts%/*}/.cuda-core/bin/python

# A job runs without the needs that end in "?". They are installed along with any others, but
# never cost a trip to the network of their own.
build_needs=(compiler meson ninja pkg-config gtest gmock cli11 json fmt toolkit 'vulkan?')
# Only some tests need these, and they show as SKIP without them.
test_tools=(benchmark cmake git lcov pytest 'browser?' 'valgrind?')
# shellcheck disable=SC2034  # for the scripts that source this one
test_needs=("${build_needs[@]}" "${test_tools[@]}")

declare -A packages=(
  [benchmark]=libbenchmark-dev
  [browser]='chromium chromium-driver python3-selenium'
  [clang]=clang-19
  [clang-format]=clang-format-19
  [clang-sanitizers]=libclang-rt-19-dev
  [clang-tidy]=clang-tidy-19
  [cli11]=libcli11-dev
  [cmake]=cmake
  [compiler]=g++
  [fmt]=libfmt-dev
  [git]=git
  [gmock]=libgmock-dev
  [gtest]=libgtest-dev
  [json]=nlohmann-json3-dev
  [libpython]=libpython3-dev
  [lcov]=lcov
  [meson]=meson
  [ninja]=ninja-build
  [pages]='python3-jinja2 python3-pygments'
  [pip]='python3-pip ca-certificates'
  [pkg-config]=pkg-config
  [pytest]='python3-pytest python3-jinja2 python3-pygments'
  [shellcheck]=shellcheck
  [valgrind]=valgrind
  [venv]='python3-venv ca-certificates'
  [vulkan]=libvulkan-dev
)

say() { echo "run: $*" >&2; }

die() {
  say "$@"
  exit 2
}

has_program() { command -v "$1" >/dev/null; }

# has_library PKG_CONFIG_NAME HEADER
has_library() {
  # shellcheck disable=SC2086  # each variable holds several words
  pkg-config --exists "$1" || ${CXX:-c++} ${CPPFLAGS:-} ${CXXFLAGS:-} -E -x c++ - <<END
#if !__has_include(<$2>)
#error
#endif
END
}

has_libpython='import os, sys, sysconfig as s
sys.exit(not os.path.exists("%s/libpython%s.so" % tuple(s.get_config_vars("LIBDIR", "LDVERSION"))))'

has_cuda_core() { "$1" -c 'import importlib.util as u; assert u.find_spec("cuda.core")' 2>/dev/null; }

is_present() {
  case $1 in
    benchmark) has_library benchmark benchmark/benchmark.h ;;
    browser) has_program chromedriver && "$scripts/python" selenium,pytest,jinja2,pygments -c '' ;;
    clang | clang-format | clang-tidy) has_program "$1-19" ;;
    clang-sanitizers) clang++-19 -fsanitize=address -xc++ - -o /dev/null <<<'int main() {}' 2>/dev/null ;;
    cli11) has_library CLI11 CLI/CLI.hpp ;;
    compiler) has_program g++ ;;  # nvcc needs it, whatever CXX is
    cuda-core) has_cuda_core "$pinned_python" ;;
    fmt) has_library fmt fmt/core.h ;;
    gmock | gtest) has_library "$1" "$1/$1.h" ;;
    json) has_library nlohmann_json nlohmann/json.hpp ;;
    libpython) "$scripts/python" venv,ensurepip -c "$has_libpython" ;;
    pages) "$scripts/python" jinja2,pygments -c '' ;;
    pip) "$scripts/python" pip -c '' ;;
    pytest) "$scripts/python" pytest,jinja2,pygments -c '' ;;
    toolkit) "$scripts/find-toolkit" nvcc ;;
    venv) "$scripts/python" venv,ensurepip -c '' ;;
    vulkan) has_library vulkan vulkan/vulkan.h ;;
    *) has_program "$1" ;;
  esac >/dev/null 2>&1
}

apt_get() {
  local as_root=()
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get "$@" >&2
}

# Ubuntu has Chromium only as a snap.
apt_offers() { LC_ALL=C apt-cache policy "$1" | grep 'Candidate: [^(]' >/dev/null; }

# install_packages NEED...
install_packages() {
  local need wanted=() names
  has_program apt-get || die "this system has no apt-get, so install these yourself"
  ((EUID == 0)) || has_program sudo || die "installing needs root or sudo"
  apt_get update -qq || say "some package lists are out of date; trying the ones at hand"
  for need in "$@"; do
    read -ra names <<<"${packages[${need%\?}]}"
    if [[ $need != *\? ]] || apt_offers "${names[0]}"; then wanted+=("${names[@]}"); fi
  done
  apt_get install -y -qq --no-install-recommends "${wanted[@]}" || die "could not install ${wanted[*]}"
}

# Makes sure that each need is here, or exits 2.
provide() {
  local need required=() optional=() fetch_toolkit=false
  for need in "$@"; do
    if is_present "${need%\?}"; then
      continue
    elif [[ $need == toolkit ]]; then
      fetch_toolkit=true
      is_present pip || required+=(pip)
    elif [[ $need == *\? ]]; then
      optional+=("$need")
    else
      required+=("$need")
    fi
  done

  for need in "${required[@]}"; do say "missing: ${packages[$need]}"; done
  for need in "${optional[@]}"; do say "optional, and missing: ${packages[${need%\?}]}"; done
  if $fetch_toolkit; then say "missing: a CUDA toolkit, 12.8 or newer"; fi
  if ((${#required[@]} == 0)) && ! $fetch_toolkit; then return; fi
  $may_install || die "nothing was installed, because of --no-install"

  if ((${#required[@]} > 0)); then install_packages "${required[@]}" "${optional[@]}"; fi
  if $fetch_toolkit; then "$scripts/fetch-toolkit" || die "could not fetch the CUDA toolkit"; fi
}

# Makes sure that .cuda-core/ is a virtual environment with the pinned cuda.core, or exits 2.
provide_pinned_cuda_core() {
  local pins=$scripts/../conformance/subjects/cuda_core/requirements.txt folder=${pinned_python%/bin/*}
  if is_present cuda-core && [[ $(<"$pins") == "$(cat "$folder/installed.txt" 2>/dev/null)" ]]; then return; fi
  say "missing: cuda.core"
  $may_install || die "nothing was installed, because of --no-install"
  provide venv libpython
  "$scripts/python" venv,ensurepip -m venv "$folder" || die "could not make $folder"
  "$pinned_python" -m pip install --quiet --requirement "$pins" >&2 || die "could not install cuda.core"
  cat "$pins" >"$folder/installed.txt"
}

# Whether the user has named a Python, or python3 has cuda.core.
has_own_cuda_core() { [[ -n ${GRAPHLET_PYTHON:-} ]] || has_cuda_core python3; }
