#include "net/routing/access.h"

namespace tidepool::net {
namespace {

// Takes a time that depends only on the length of the guess.
bool is_token(std::string_view guess, std::string_view token) {
  if (token.empty()) return guess.empty();
  volatile std::size_t difference = guess.size() ^ token.size();
  for (std::size_t i = 0; i < guess.size(); ++i) {
    difference = difference | static_cast<unsigned char>(guess[i] ^ token[i % token.size()]);
  }
  return difference == 0;
}

}  // namespace

bool Access::sign_in(const ServerSettings& settings, std::string_view token) {
  if (!settings.token) return true;
  if (!is_token(token, *settings.token)) return false;
  gave_token_ = true;
  return true;
}

}  // namespace tidepool::net
