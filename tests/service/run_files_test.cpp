// Ids, names and spools, on the real disk.

#include "service/runs/store/run_files.h"

#include <gmock/gmock.h>

#include <array>
#include <random>

#include "service/runs/model/run_id.h"
#include "service/runs/model/spool.h"
#include "service/runs/model/task_threads.h"
#include "service/runs/upload.h"
#include "tests/child/running.h"

namespace tidepool::service {
namespace {

TEST(RunIds, SortByAgeWhateverTheClockDoesAlsoAcrossARestart) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): a failure must repeat.
  RunIds ids;
  std::string last;
  for (int i = 0; i < 1000; ++i) {
    if (random() % 10 == 0 && !last.empty()) (ids = {}).follow(last);
    const std::string id = ids.next(WallTime(std::chrono::hours(490'000 + i - random() % 50)));
    ASSERT_TRUE(is_run_id(id));
    ASSERT_GT(id, std::exchange(last, id));
  }
}

TEST(SafeFileName, KeepsAnOrdinaryName) {
  EXPECT_EQ(safe_file_name("Sales 2026-03.xlsx"), "Sales 2026-03.xlsx");
  EXPECT_EQ(safe_file_name("C:\\Users\\me\\Zo\xC3\xAB.csv"), "Zo\xC3\xAB.csv");
}

TEST(SafeFileName, IsNeverAPathADeviceOrAnOption) {
  constexpr std::array kPieces{"..", ".", "/",   "\\", "-",    "--", " ",    "CON",  "nul", "com1",
                               ":",  "a", "csv", "\n", "\xFF", "$",  "\xC3", "\xAB", "&",   "%"};
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): a failure must repeat.
  for (int i = 0; i < 20'000; ++i) {
    std::string given;
    for (auto pieces = random() % 7; pieces > 0; --pieces) {
      given += kPieces[random() % kPieces.size()];
    }
    const std::string name = safe_file_name(given), stem = name.substr(0, name.find('.'));
    ASSERT_EQ(name.find_first_of("/\\:\n&%$\xFF"), std::string::npos) << given;
    ASSERT_FALSE(stem.empty() || name.starts_with('-') || name.ends_with('.')) << given;
    ASSERT_THAT(stem, testing::Not(testing::AnyOf("CON", "nul", "com1"))) << given;
  }
}

TEST(Spool, GivesBackWhatItWasGivenWhereverItHadToKeepIt) {
  const child::Folder place;
  for (std::uint32_t seed = 0; seed < 12; ++seed) {
    std::mt19937 random(seed);
    std::optional<TaskThreads> disk(std::in_place, "files", 1);
    RunFiles files(*disk);
    files.move_beside(place.path / "runs.db");
    const std::uint64_t room = seed * Spool::kSmallBytes / 4;
    files.set_room(room, 0);
    const std::string name = RunIds().next({});
    {
      Spool spool({files.folder(name, false), "output", 100 << 20});
      std::string given;
      while (given.size() < 2 * Spool::kSmallBytes) {
        const std::string piece(random() % 300'000, static_cast<char>(random()));
        spool.append(piece);
        given += piece;
        const std::size_t offset = random() % (given.size() + 1), most = random() % 500'000;
        ASSERT_TRUE(spool.read(offset, most) == given.substr(offset, most)) << seed;
      }
      EXPECT_EQ(spool.is_in_memory(), given.size() > room) << seed;
      EXPECT_EQ(spool.problem().empty(), given.size() <= room) << seed;
    }
    disk.reset();
    EXPECT_FALSE(exists(files.path_of(name))) << seed;
  }
}

}  // namespace
}  // namespace tidepool::service
