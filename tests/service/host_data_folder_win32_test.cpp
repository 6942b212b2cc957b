#include <gmock/gmock.h>

#include <fstream>
#include <map>

#include "service/host/windows/data_folder.h"

namespace tidepool::service {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::ThrowsMessage;

constexpr const char* kService = "S-1-5-80-1-2-3-4-5";
constexpr const char* kStranger = "S-1-5-21-9-9-9-1001";
constexpr const char* kRunsDacl =
    "O:BAD:P(A;OICI;FA;;;SY)(A;OICI;FA;;;BA)(A;OICI;0x1301bf;;;S-1-5-80-1-2-3-4-5)";

// A real folder with pretended permissions, by path relative to it.
class DataFolderSecurity : public testing::Test, Permissions {
 protected:
  ~DataFolderSecurity() override { fs::remove_all(folder_.root); }

  void put(const std::string& file, const Ownership& ownership) {
    fs::create_directories((folder_.root / file).parent_path());
    std::ofstream(folder_.root / file) << "{}";
    found_[file] = ownership;
  }

  void secure() { folder_.secure(kService, *this); }

  void expect_refusal(const std::string& cause) {
    EXPECT_THAT([&] { secure(); }, ThrowsMessage<std::runtime_error>(HasSubstr(cause)));
    EXPECT_THAT(set_, IsEmpty());
  }

  const DataFolder folder_{fs::absolute("data folder test")};
  std::map<std::string, Ownership> found_;
  std::map<std::string, std::string> set_;

 private:
  std::string key(const fs::path& path) const {
    return path.lexically_relative(folder_.root).generic_string();
  }
  Ownership of(const fs::path& path) override {
    return found_.try_emplace(key(path), Ownership{kStranger}).first->second;
  }
  void set(const fs::path& path, const std::string& sddl) override {
    EXPECT_NE(Descriptor(sddl).dacl(), nullptr);  // A null one would let everyone in.
    set_[key(path)] = sddl;
  }
};

TEST_F(DataFolderSecurity, UsersReadOnlyTheLogsAndTheServiceWritesOnlyThemAndItsRuns) {
  secure();
  EXPECT_EQ(set_["."],
            "O:BAD:P(A;OICI;FA;;;SY)(A;OICI;FA;;;BA)(A;OICI;0x1200a9;;;S-1-5-80-1-2-3-4-5)"
            "(A;;0x1200a9;;;BU)");
  EXPECT_EQ(set_["logs"],
            "O:BAD:P(A;OICI;FA;;;SY)(A;OICI;FA;;;BA)(A;OICI;0x1301bf;;;S-1-5-80-1-2-3-4-5)"
            "(A;OICI;0x1200a9;;;BU)");
  EXPECT_EQ(set_["runs"], kRunsDacl);
  EXPECT_TRUE(fs::is_directory(folder_.jobs()));
}

TEST_F(DataFolderSecurity, WhatWasThereFirstLosesItsOwnerAndItsOwnEntries) {
  put("tidepool.json", {kAdministratorsSid, true});
  put("jobs/a.ps1", {current_user_sid()});
  put("logs/tidepool.log", {kStranger, true});
  secure();
  for (const char* path : {"tidepool.json", "jobs", "jobs/a.ps1", "logs/tidepool.log"}) {
    EXPECT_EQ(set_[path], "O:BAD:") << path;
  }
}

TEST_F(DataFolderSecurity, AnotherUsersConfigIsNotAdopted) {
  put("TidePool.json", {kStranger});
  expect_refusal("takeown /a /f");
}

TEST_F(DataFolderSecurity, NorIsAnotherUsersJob) {
  put("jobs/deep/a.ps1", {kStranger});
  expect_refusal("a.ps1 was put there by another user");
}

TEST_F(DataFolderSecurity, NorIsAModuleThatAScriptBesideTheConfigWouldImport) {
  put("argparse.py", {kStranger});
  expect_refusal("argparse.py was put there by another user");
}

TEST_F(DataFolderSecurity, ALinkIsNotFollowed) {
  put("logs/tidepool.log", {.owner = kAdministratorsSid, .is_link = true});
  expect_refusal("tidepool.log is a link");
}

TEST_F(DataFolderSecurity, AnUpgradeLeavesTheAdministratorsArrangementsAlone) {
  found_["."] = {kAdministratorsSid, true};
  put("tidepool.json", {kStranger});  // Only an administrator can have saved it here.
  secure();
  EXPECT_FALSE(set_.contains("tidepool.json"));
  EXPECT_EQ(set_["runs"], kRunsDacl);
}

}  // namespace
}  // namespace tidepool::service
