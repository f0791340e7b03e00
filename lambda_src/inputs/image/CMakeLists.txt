torchcdk_library(torchcdk_image
  FOLDERS .
  SOURCES "${PROJECT_SOURCE_DIR}/tasks/photos.cpp"
  LINKS torchcdk_handler jpeg png z webpdemux webp gif)
