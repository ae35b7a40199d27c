// A small library whose coverage is known. The tests find a line by the word in its comment.
#pragma once

#include <string>

int sign(int value);
int parse(const std::string& text);
int sum_to(int last);

template <class T>
T larger(T a, T b) {
  if (a > b) return a;  // compare
  return b;             // second
}
