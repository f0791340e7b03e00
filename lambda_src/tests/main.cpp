#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

#include <cstdlib>

int main(int count, char** arguments) {
  ::setenv("TORCHCDK_PUBLIC", "1", 1);  // the tests' HTTP events are anonymous
  return doctest::Context(count, arguments).run();
}
