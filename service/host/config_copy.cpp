#include "service/host/config_copy.h"

#include <algorithm>
#include <fstream>
#include <iterator>
#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include "config/document.h"
#include "config/read_text.h"
#include "core/text.h"

namespace tidepool::service {
namespace {

namespace fs = std::filesystem;

bool is_job_file(const fs::path& file) {
  return core::to_lower(core::to_utf8(file)).ends_with(".job.json");
}

// Any text may be a path, since nothing says which of a command's arguments are.
class NeededFiles {
 public:
  NeededFiles(fs::path root, const config::Settings& settings) : root_(std::move(root)) {
    for (const fs::path& written : {settings.log.path, settings.runs.path}) {
      written_by_server_.insert({written, written.parent_path()});
    }
  }

  void add(const fs::path& path) {
    fs::path whole = path.lexically_normal();
    if (!whole.has_filename()) whole = whole.parent_path();
    const fs::path relative = whole.lexically_relative(root_);
    // Windows drops a dot or a space from the end of a name. This also leaves out "..", and so
    // whatever is not below the root.
    const auto is_odd = [](const fs::path& part) {
      return part.native().ends_with('.') || part.native().ends_with(' ');
    };
    if (relative.empty() || std::ranges::any_of(relative, is_odd)) return;
    std::error_code not_a_path;
    const fs::file_status status = fs::status(whole, not_a_path);
    if ((fs::is_regular_file(status) || fs::is_directory(status)) &&
        !written_by_server_.contains(whole)) {
      found.insert(relative);
    }
  }

  void add_named_in(const fs::path& file) {
    try {
      add_named_in(config::parse_document(config::read_text(file, config::kMaxFileBytes), ""),
                   file.parent_path());
    } catch (const std::runtime_error&) {
      return;  // A job file that cannot be read names nothing, and is reported as a job's problem.
    }
  }

  std::set<fs::path> found;

 private:
  void add_named_in(const config::Node& node, const fs::path& folder) {
    for (const config::Node& child : node.children) add_named_in(child, folder);
    if (node.kind != config::Node::Kind::string) return;
    constexpr std::string_view kHere = "{@here}";
    std::string_view text = node.text;
    if (text.starts_with('-')) text.remove_prefix(text.find('=') + 1);
    if (text.starts_with(kHere)) text.remove_prefix(std::min(kHere.size() + 1, text.size()));
    const fs::path path = core::path_from_utf8(text);
    if (path.has_root_path()) return;
    add(folder / path);
    add(root_ / path);  // A job file may make that its "cwd".
  }

  const fs::path root_;
  std::set<fs::path> written_by_server_;
};

// A virtual environment names the Python of the machine that made it, and each server has its own.
bool is_in_virtual_environment(const fs::path& root, fs::path file) {
  for (file = file.parent_path(); !file.empty(); file = file.parent_path()) {
    if (fs::exists(root / file / "pyvenv.cfg")) return true;
  }
  return false;
}

// Scripts come before the job files that run them.
std::vector<fs::path> files_within(const fs::path& root, const std::set<fs::path>& entries) {
  std::set<fs::path> files;
  for (const fs::path& entry : entries) {
    if (!fs::is_directory(root / entry)) {
      files.insert(entry);
      continue;
    }
    for (const auto& inner : fs::recursive_directory_iterator(root / entry)) {
      if (inner.is_regular_file()) files.insert(inner.path().lexically_relative(root));
    }
  }
  std::erase_if(files, [&](const fs::path& file) { return is_in_virtual_environment(root, file); });
  std::vector<fs::path> ordered;
  std::ranges::remove_copy_if(files, std::back_inserter(ordered), is_job_file);
  std::ranges::copy_if(files, std::back_inserter(ordered), is_job_file);
  return ordered;
}

using Bytes = std::istreambuf_iterator<char>;

bool have_same_content(const fs::path& a, const fs::path& b) {
  std::ifstream first(a, std::ios::binary), second(b, std::ios::binary);
  return first && second && std::equal(Bytes(first), Bytes(), Bytes(second), Bytes());
}

// A copy of the file would bring its attributes along, read-only among them.
void copy_content(const fs::path& from, const fs::path& to, const std::function<void()>& protect) {
  std::ifstream source(from, std::ios::binary);
  if (!source) throw std::runtime_error("cannot read " + core::to_utf8(from));
  std::ofstream target(to, std::ios::binary);
  if (target) protect();
  const std::uintmax_t size = fs::file_size(from);
  if (size > 0) target << source.rdbuf();
  target.close();
  if (target && fs::file_size(to) == size) return;
  throw std::runtime_error("cannot copy " + core::to_utf8(from) + " to " + core::to_utf8(to));
}

fs::path with_suffix(fs::path file, const char* suffix) { return file += suffix; }

}  // namespace

std::set<fs::path> files_needed_by(const fs::path& config, const config::Settings& settings) {
  const fs::path root = config.lexically_normal().parent_path();
  NeededFiles needed(root, settings);
  needed.add(root / "jobs");
  needed.add_named_in(root / config.filename());
  if (settings.job_folder && fs::is_directory(*settings.job_folder)) {
    for (const auto& entry : fs::directory_iterator(*settings.job_folder)) {
      if (!is_job_file(entry.path())) continue;
      needed.add(entry.path());
      needed.add_named_in(entry.path());
    }
  }
  needed.found.erase(config.filename());
  return std::move(needed.found);
}

ConfigCopy::~ConfigCopy() {
  std::error_code ignored;  // The error that led here is the one to report.
  for (auto change = changes_.rbegin(); change != changes_.rend(); ++change) {
    if (change->earlier.empty()) {
      fs::remove(change->file, ignored);
    } else {
      fs::rename(change->earlier, change->file, ignored);
    }
  }
}

std::size_t ConfigCopy::copy(const fs::path& from, const config::Settings& settings,
                             const fs::path& to) {
  config_ = to;
  const fs::path root = from.lexically_normal().parent_path();
  for (const fs::path& file : files_within(root, files_needed_by(from, settings))) {
    if (file != to.filename()) replace(root / file, to.parent_path() / file);
  }
  replace(from, to);
  return changes_.size();
}

void ConfigCopy::replace(const fs::path& from, const fs::path& to) {
  if (have_same_content(from, to)) return;
  fs::create_directories(to.parent_path());
  const fs::path earlier = fs::exists(to) ? with_suffix(to, ".tidepool-old") : fs::path();
  const fs::path draft = with_suffix(to, ".tidepool-new");
  try {
    if (!earlier.empty()) copy_content(to, earlier, [&] { copy_permissions_(to, earlier); });
    copy_content(from, draft, [&] {
      if (!earlier.empty()) copy_permissions_(to, draft);
    });
    fs::rename(draft, to);
  } catch (...) {
    std::error_code ignored;
    fs::remove(draft, ignored);
    fs::remove(earlier, ignored);
    throw;
  }
  changes_.push_back({to, earlier});
}

void ConfigCopy::keep() {
  std::error_code ignored;  // A spare copy that stays does no harm.
  for (const auto& [file, earlier] : changes_) {
    if (file == config_) fs::rename(earlier, with_suffix(file, ".old"), ignored);
    fs::remove(earlier, ignored);
  }
  changes_.clear();
}

}  // namespace tidepool::service
