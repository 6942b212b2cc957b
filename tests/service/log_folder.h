#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <iterator>
#include <string>
#include <vector>

#include "service/logging/rotating_file.h"

namespace tidepool::service {

// A fixture with an empty folder for logs.
class LogFolder : public testing::Test {
 protected:
  LogFolder() {
    std::filesystem::remove_all(folder_);
    std::filesystem::create_directories(folder_);
  }
  ~LogFolder() override {
    std::error_code ignored;
    std::filesystem::remove_all(folder_, ignored);
  }

  std::filesystem::path at(const std::string& name) const { return folder_ / name; }

  std::string text_of(const std::string& name) const {
    std::ifstream file(at(name), std::ios::binary);
    return file ? std::string(std::istreambuf_iterator<char>(file), {}) : "absent";
  }

  // Appends each letter as a line of two bytes, with room for two lines a file and two archives.
  static std::size_t append(RotatingFile& file, std::string_view letters,
                            const Rotation& rotation = {4, 2}) {
    std::vector<std::string> lines;
    for (const char letter : letters) lines.push_back({letter, '\n'});
    return file.append(lines, rotation);
  }

  // The letters in archives 2, 1 and 0 and in the live file, as in "ab cd - e".
  std::string layout() const {
    std::string result;
    for (const char* name : {"a.2.log", "a.1.log", "a.0.log", "a.log"}) {
      result += (result.empty() ? "" : " ") + (exists(at(name)) ? text_of(name) : "-");
    }
    std::erase(result, '\n');
    return result;
  }

 private:
  const std::filesystem::path folder_ = std::filesystem::absolute(
      std::string("logs of ") + testing::UnitTest::GetInstance()->current_test_info()->name());
};

}  // namespace tidepool::service
