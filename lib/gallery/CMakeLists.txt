add_library(rondo_gallery STATIC)
rondo_sources(rondo_gallery gallery.cu heat.cu names.cpp right_hand_sides.cu)
target_link_libraries(rondo_gallery PUBLIC rondo_solver_internals PRIVATE fmt::fmt)
