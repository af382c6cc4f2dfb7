cmake_minimum_required(VERSION 3.16)
project(pointsea_ros)

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(sensor_msgs REQUIRED)
find_package(shape_msgs REQUIRED)
find_package(std_msgs REQUIRED)

rosidl_generate_interfaces(${PROJECT_NAME}
  msg/CompletedObject.msg
  msg/CompletedObjectArray.msg
  msg/Legend.msg
  msg/ObjectMesh.msg
  msg/ObjectMeshArray.msg
  srv/Complete.srv
  srv/MapFile.srv
  DEPENDENCIES geometry_msgs sensor_msgs shape_msgs std_msgs
)

# rosidl has already claimed this Python package, so our modules are installed into it. Its own
# __init__.py stays: under --symlink-install two of them would fight over one link.
ament_get_python_install_dir(python_dir)
file(GLOB modules CONFIGURE_DEPENDS ${PROJECT_NAME}/[a-z]*.py)
install(FILES ${modules} DESTINATION ${python_dir}/${PROJECT_NAME})
foreach(subpackage cli completion io models nodes ops pipeline training weights)
  install(DIRECTORY ${PROJECT_NAME}/${subpackage} DESTINATION ${python_dir}/${PROJECT_NAME}
    PATTERN __pycache__ EXCLUDE PATTERN interfaces EXCLUDE)
endforeach()
# The offline commands read the definitions. In the source tree this folder is a link to msg/.
install(DIRECTORY msg/ DESTINATION ${python_dir}/${PROJECT_NAME}/io/interfaces)

install(PROGRAMS scripts/completion_node scripts/scene_node scripts/segment_node scripts/pointsea
  DESTINATION lib/${PROJECT_NAME})
install(PROGRAMS scripts/pointsea DESTINATION bin)
install(DIRECTORY config launch DESTINATION share/${PROJECT_NAME} PATTERN __pycache__ EXCLUDE)

ament_export_dependencies(rosidl_default_runtime)
ament_package()
