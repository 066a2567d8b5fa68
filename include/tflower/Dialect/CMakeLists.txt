add_subdirectory(Layer)
add_subdirectory(TFL)
