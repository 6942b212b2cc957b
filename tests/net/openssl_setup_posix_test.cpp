// The system's OpenSSL stands in for a Windows one that was built to read files. Each case runs in
// a new process, since OpenSSL sets itself up once.

#include <gtest/gtest.h>
#include <openssl/evp.h>
#include <openssl/provider.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "net/transport/openssl_setup.h"

namespace tidepool::net {
namespace {

// Exits with 1 if OpenSSL obeys a configuration that takes away every algorithm.
[[noreturn]] void exit_with_whether_it_is_configured(bool guarded) {
  const auto file = std::filesystem::temp_directory_path() / ("cnf" + std::to_string(getpid()));
  std::ofstream(file) << "openssl_conf = a\n[a]\nproviders = b\n[b]\nnull = c\n[c]\nactivate = 1\n";
  setenv("OPENSSL_CONF", file.c_str(), 1);
  if (guarded) keep_openssl_from_loading_files();
  const bool can_hash = EVP_MD_fetch(nullptr, "SHA256", nullptr) != nullptr;
  std::filesystem::remove(file);
  std::_Exit(can_hash ? 0 : 1);
}

[[noreturn]] void exit_with_whether_a_module_loads(bool guarded) {
  if (guarded) keep_openssl_from_loading_files();
  std::_Exit(OSSL_PROVIDER_try_load(nullptr, "legacy", 1) != nullptr ? 1 : 0);
}

TEST(OpensslSetupDeathTest, ReadsNoConfiguration) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(exit_with_whether_it_is_configured(false), testing::ExitedWithCode(1), "");
  EXPECT_EXIT(exit_with_whether_it_is_configured(true), testing::ExitedWithCode(0), "");
}

TEST(OpensslSetupDeathTest, LoadsNoModule) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(exit_with_whether_a_module_loads(false), testing::ExitedWithCode(1), "");
  EXPECT_EXIT(exit_with_whether_a_module_loads(true), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace tidepool::net
