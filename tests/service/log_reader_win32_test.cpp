#include "core/os/handle_win32.h"
#include "tests/service/log_folder.h"

namespace tidepool::service {
namespace {

// Opens a file as Get-Content -Wait does: without delete-sharing, so it cannot be renamed.
os::Handle follow(const std::filesystem::path& path) {
  os::Handle reader(CreateFileW(path.c_str(), GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_WRITE,
                                nullptr, OPEN_EXISTING, 0, nullptr));
  if (reader.get() == INVALID_HANDLE_VALUE) throw os::win32_error("cannot follow the log");
  return reader;
}

TEST_F(LogFolder, AReaderOfTheLogDelaysRotationAndCostsNothing) {
  RotatingFile file(at("a.log"));
  append(file, "abcde");
  os::Handle reader = follow(at("a.log"));
  EXPECT_EQ(append(file, "fgh") + append(file, "ijk"), 6U);
  EXPECT_EQ(layout(), "ab cd - efghijk");

  reader.reset();
  append(file, "l");
  EXPECT_EQ(layout(), "cd efghijk - l");
}

TEST_F(LogFolder, AReaderOfAnArchiveCostsNothingEither) {
  RotatingFile file(at("a.log"));
  append(file, "abcde");
  os::Handle reader = follow(at("a.1.log"));
  EXPECT_EQ(append(file, "fgh") + append(file, "ijk"), 6U);
  EXPECT_EQ(layout(), "ab cd ef ghijk");

  reader.reset();
  append(file, "l", {100, 2});
  EXPECT_EQ(layout(), "cd ef - ghijkl");
}

}  // namespace
}  // namespace tidepool::service
