cmake_minimum_required(VERSION 3.24)
project(ListLayers LANGUAGES C CXX)

find_package(TFLower REQUIRED)
add_executable(list-layers ListLayers.cpp)
target_link_libraries(list-layers PRIVATE TFLower::TFLower MLIRParser)
