ktune_add_layer(ktune_cache
  sql/database.cpp sql/rows.cpp sql/schema.cpp sql/trials.cpp sql/usage.cpp
  store/catalog.cpp store/claim.cpp store/layer.cpp store/placement.cpp store/salvage.cpp
  store/holds.cpp store/settings.cpp store/stamp.cpp store/store.cpp
  upkeep/bundle.cpp upkeep/export.cpp upkeep/import.cpp upkeep/record_text.cpp
  upkeep/selection.cpp upkeep/upkeep.cpp)
target_include_directories(ktune_cache SYSTEM PRIVATE ${KTUNE_ZSTD_INCLUDE_DIR})
target_link_libraries(ktune_cache
  PUBLIC ktune_runtime
  PRIVATE SQLite::SQLite3 ${KTUNE_ZSTD_LIBRARY} nlohmann_json::nlohmann_json)
