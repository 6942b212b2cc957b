#include <tidepool/pool.h>

#include <filesystem>
#include <iostream>
#include <vector>

namespace fs = std::filesystem;

// Each subfolder is a task, and a task waits for those that it submits.
std::uintmax_t size_of(tidepool::Pool& pool, const fs::path& folder) {
  std::uintmax_t bytes = 0;
  std::vector<std::future<std::uintmax_t>> subfolders;
  for (const auto& entry : fs::directory_iterator(folder)) {
    if (entry.is_symlink()) continue;
    if (entry.is_regular_file()) bytes += entry.file_size();
    if (entry.is_directory()) {
      subfolders.push_back(pool.submit([&pool, entry] { return size_of(pool, entry); }));
    }
  }
  for (auto& subfolder : subfolders) bytes += subfolder.get();
  return bytes;
}

int main() {
  tidepool::Pool pool({.max_workers = 1000});
  std::cout << size_of(pool, fs::current_path()) << '\n';
}
