torchcdk_library(torchcdk_onnxruntime FOLDERS . operators EXCEPT library.cpp
  LINKS torchcdk_handler torchcdk_kernels onnxruntime)
add_subdirectory(operators)
