target_sources(ktune_tuner PRIVATE
  features.cpp forecast.cpp guided.cpp history.cpp model.cpp neighbours.cpp strategy.cpp
  triangle.cpp)
