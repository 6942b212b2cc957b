// The compiled half of Asio. See ASIO_SEPARATE_COMPILATION in cmake/dependencies.cmake.
#include <asio/impl/src.hpp>
