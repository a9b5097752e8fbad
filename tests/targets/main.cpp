// With an argument, only the plain half runs. Without, each half also calls the other.
#include "halves.hpp"

#include <cstdio>

int main(int count, char** /*arguments*/) {
  const Half& other = count > 1 ? plain : wide;
  for (const char* fault : {plain.check(other), other.check(plain)}) {
    if (fault != nullptr) return std::printf("wrong: %s\n", fault), 1;
  }
  std::printf("%d and %d bytes\n", plain.register_bytes, other.register_bytes);
}
