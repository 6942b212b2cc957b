#include "service/host/config_copy.h"

#include <gmock/gmock.h>

#include <fstream>
#include <map>
#include <random>
#include <sstream>

#include "config/config.h"

namespace tidepool::service {
namespace {

class CopyingAConfig : public testing::Test {
 protected:
  using Files = std::map<std::string, std::string>;

  ~CopyingAConfig() override { std::filesystem::remove_all(root_); }

  static void copy_permissions(const std::filesystem::path& from, const std::filesystem::path& to) {
    EXPECT_EQ(std::filesystem::file_size(to), 0U);
    std::filesystem::permissions(to, std::filesystem::status(from).permissions());
  }

  static void write(const std::filesystem::path& folder, const Files& files) {
    for (const auto& [name, text] : files) {
      std::filesystem::create_directories((folder / name).parent_path());
      std::ofstream(folder / name, std::ios::binary) << text;
    }
  }

  Files on_server() const {
    Files files;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(server_)) {
      if (!entry.is_regular_file()) continue;
      std::ostringstream text;
      text << std::ifstream(entry.path(), std::ios::binary).rdbuf();
      files[entry.path().lexically_relative(server_).generic_string()] = text.str();
    }
    return files;
  }

  std::size_t copy_with(ConfigCopy& copy) const {
    const auto file = site_ / "tidepool.json";
    return copy.copy(file, config::load(file, {"RUN"}), server_ / "tidepool.json");
  }

  const std::filesystem::path root_ = std::filesystem::temp_directory_path() /
                                      ("config-copy-" + std::to_string(std::random_device()()));
  const std::filesystem::path site_ = root_ / "site", server_ = root_ / "server";
};

TEST_F(CopyingAConfig, BringsWhatItNamesAndNothingElse) {
  const Files needed = {
      {"tidepool.json", R"({"job_folder": "published", "log": {"path": "a.log"}, "jobs": {
         "a": {"command": ["python", "a.py", "--data=data/a.csv", " ", "../outside"], "cwd": "."},
         "b": {"command": ["python", "b.py", "logs"], "cwd": "b/"}}})"},
      {"a.py", "a"},
      {"data/a.csv", ""},
      {"b/b.py", "b"},
      {"b/deep/helper.py", "helper"},
      {"jobs/older.py", "older"},
      {"published/c.job.json", R"({"command": [".venv/Scripts/python.exe", "{@here}/../c.py"],
                                   "env": {"A": {"file": "../secrets/db"}}})"},
      {"published/broken.job.json", "{"},
      {"c.py", "c"},
      {"secrets/db", "password"}};
  write(site_, needed);
  write(site_,
        {{"a.log", "."}, {"runs/runs.db", "."}, {"data/b.csv", "."}, {"secrets/other", "."}});
  write(site_, {{"published/.venv/pyvenv.cfg", "."}, {"published/.venv/Scripts/python.exe", "."}});
  write(root_, {{"outside", "."}});

  ConfigCopy copy(copy_permissions);
  EXPECT_EQ(copy_with(copy), needed.size());
  copy.keep();
  EXPECT_EQ(on_server(), needed);
  EXPECT_EQ(copy_with(copy), 0U);
}

TEST_F(CopyingAConfig, IsUndoneUnlessItIsKept) {
  const Files before = {{"tidepool.json", "{ }"}, {"jobs/a.py", "old"}, {"jobs/own.py", "own"}};
  write(server_, before);
  write(site_, {{"tidepool.json", "{}"}, {"jobs/a.py", "new"}, {"jobs/b.py", "new"}});
  {
    ConfigCopy undone(copy_permissions);
    EXPECT_EQ(copy_with(undone), 3U);
  }
  EXPECT_EQ(on_server(), before);
  {
    ConfigCopy kept(copy_permissions);
    copy_with(kept);
    kept.keep();
  }
  EXPECT_EQ(on_server(), (Files{{"tidepool.json", "{}"},
                                {"tidepool.json.old", "{ }"},
                                {"jobs/a.py", "new"},
                                {"jobs/b.py", "new"},
                                {"jobs/own.py", "own"}}));
}

TEST_F(CopyingAConfig, AReplacedFileAndItsOldCopyKeepItsPermissions) {
  using std::filesystem::status;
  write(server_, {{"tidepool.json", "{ }"}});
  write(site_, {{"tidepool.json", "{}"}});
  std::filesystem::permissions(server_ / "tidepool.json", std::filesystem::perms::owner_all);
  const auto before = status(server_ / "tidepool.json").permissions();
  ConfigCopy copy(copy_permissions);
  copy_with(copy);
  copy.keep();
  EXPECT_EQ(status(server_ / "tidepool.json").permissions(), before);
  EXPECT_EQ(status(server_ / "tidepool.json.old").permissions(), before);
}

TEST_F(CopyingAConfig, AFailureHalfwayLeavesWhatWasThere) {
  const Files before = {{"tidepool.json", "{ }"}, {"jobs/a.py", "old"}, {"jobs/b", "a file"}};
  write(server_, before);
  write(site_, {{"tidepool.json", "{}"}, {"jobs/a.py", "new"}, {"jobs/b/b.py", "new"}});
  {
    ConfigCopy copy(copy_permissions);
    EXPECT_THROW(copy_with(copy), std::runtime_error);
  }
  EXPECT_EQ(on_server(), before);
}

}  // namespace
}  // namespace tidepool::service
