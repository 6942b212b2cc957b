#include <thread>

#include "tests/bench/reference_server.h"

int main() {
  tidepool::bench::serve([](std::function<void()> run) { std::thread(std::move(run)).detach(); });
}
