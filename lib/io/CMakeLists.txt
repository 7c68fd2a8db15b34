add_library(rondo_io STATIC)
rondo_sources(rondo_io
  amgx.cpp assemble.cpp boeing_header.cpp boeing_reader.cpp input_file.cpp capacity.cpp
  card_format.cpp cards.cpp column_walk.cpp cut_value.cpp formats.cpp hypre_parts.cpp
  hypre_reader.cpp line_scanner.cpp market_header.cpp market_reader.cpp output_file.cpp
  parallel_write.cpp petsc_header.cpp petsc_reader.cpp read.cpp text_pieces.cpp text_stream.cpp write.cpp)
set_target_properties(rondo_io PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_link_libraries(rondo_io
  PUBLIC rondo_runtime_internals
  PRIVATE fmt::fmt FastFloat::fast_float ZLIB::ZLIB)
target_compile_definitions(rondo_io PRIVATE ZLIB_CONST)
