# docs/integrating.md says how to build this against NVIDIA's librmm wheel.
cmake_minimum_required(VERSION 4.0)
project(rmm_copy LANGUAGES CXX)

find_package(CUDAToolkit 13 REQUIRED)
find_package(rmm REQUIRED)
find_package(copytune 1 REQUIRED)

add_executable(rmm_copy rmm_copy.cpp)
target_compile_features(rmm_copy PRIVATE cxx_std_20)
target_link_libraries(rmm_copy PRIVATE rmm::rmm copytune::cuda)
