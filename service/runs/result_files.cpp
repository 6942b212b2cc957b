#include "service/runs/result_files.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/format.h"
#include "core/os/file.h"
#include "core/text.h"

namespace tidepool::service {
namespace {

// Folders count too.
constexpr std::size_t kMostResultEntries = 10'000;

// On Linux a name is any bytes, and it has to go into JSON and come back in a URL.
std::string with_bad_bytes_replaced(const std::string& name) {
  using nlohmann::json;
  return json::parse(json(name).dump(-1, ' ', false, json::error_handler_t::replace));
}

}  // namespace

Results results_in(const std::filesystem::path& out, std::uint64_t max_file_bytes) {
  namespace fs = std::filesystem;
  Results results;
  std::uint64_t bytes = 0;
  std::size_t entries = 0;
  std::vector<std::pair<fs::path, std::string>> folders;
  if (!os::is_link(out)) folders.emplace_back(out, "");
  while (!folders.empty()) {
    const auto [folder, prefix] = std::move(folders.back());
    folders.pop_back();
    // Listed first, since an entry may be renamed.
    const std::vector<fs::path> paths(fs::directory_iterator(folder), fs::directory_iterator{});
    entries += paths.size();
    if (entries > kMostResultEntries) {
      return {{}, fmt::format("the job left more than {} files", kMostResultEntries)};
    }
    for (fs::path path : paths) {
      if (os::is_link(path)) continue;
      const std::string name = with_bad_bytes_replaced(core::to_utf8(path.filename()));
      if (const fs::path valid = folder / core::path_from_utf8(name); valid != path) {
        if (fs::exists(valid)) continue;
        fs::rename(std::exchange(path, valid), valid);
      }
      if (fs::is_directory(path)) folders.emplace_back(path, prefix + name + '/');
      if (!fs::is_regular_file(path)) continue;
      results.files.push_back({prefix + name, os::File(path, os::File::Mode::read).size()});
      bytes += results.files.back().size;
    }
  }
  if (bytes > max_file_bytes) {
    return {{}, fmt::format("the job left more than max_file_bytes ({})", max_file_bytes)};
  }
  std::ranges::sort(results.files, {}, &ResultFile::name);
  return results;
}

}  // namespace tidepool::service
