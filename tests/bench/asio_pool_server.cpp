#include <asio/post.hpp>
#include <asio/thread_pool.hpp>
#include <iostream>

#include "core/text.h"
#include "tests/bench/reference_server.h"

int main(int argc, char** argv) {
  const auto threads = tidepool::core::parse_number<unsigned>(argc == 2 ? argv[1] : "");
  if (!threads) {
    std::cerr << "usage: asio_pool_server THREADS\n";
    return 2;
  }
  asio::thread_pool pool(*threads);
  tidepool::bench::serve([&](std::function<void()> run) { asio::post(pool, std::move(run)); });
}
