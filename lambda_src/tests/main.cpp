#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

#include <cstdlib>
#include <tuple>

#include "core/limits.h"

int main(int count, char** arguments) {
  ::setenv("TORCHCDK_PUBLIC", "1", 1);  // the tests' HTTP events are anonymous
  // A small limit on tensors is quick to reach. The guard on memory would count the sanitizers'.
  ::setenv("AWS_LAMBDA_FUNCTION_MEMORY_SIZE", "256", 1);
  std::ignore = torchcdk::limits::tensor_bytes();
  ::unsetenv("AWS_LAMBDA_FUNCTION_MEMORY_SIZE");
  return doctest::Context(count, arguments).run();
}
