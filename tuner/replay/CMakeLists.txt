target_sources(ktune_tuner PRIVATE
  cells.cpp csv_space.cpp json_space.cpp recording.cpp replay.cpp t4_time.cpp)
target_link_libraries(ktune_tuner PRIVATE nlohmann_json::nlohmann_json)
