# The tasks that a main.cpp names. `tensors` is part of the handler, whose three steps it is.
torchcdk_library(torchcdk_tasks FOLDERS . EXCEPT tensors.cpp LINKS torchcdk_handler torchcdk_text)
