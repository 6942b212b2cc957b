#include "service/client/probe/message.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <random>

#include "core/format.h"
#include "core/text.h"

namespace tidepool::service::probe {
namespace {

constexpr std::string_view kPrefix = "tidepool-probe ";
constexpr std::size_t kNumberDigits = 12;
static_assert(kPrefix.size() + kNumberDigits + 2 <= kLeastSize);

template <typename Iterator>
std::size_t count_equal(const Iterator& a, const Iterator& b, std::size_t size) {
  return std::transform_reduce(a, a + static_cast<std::ptrdiff_t>(size), b, std::size_t{0},
                               std::plus(), std::equal_to());
}

}  // namespace

std::string Messages::make(std::uint64_t number) const {
  std::string text = fmt::format("{}{:0{}} ", kPrefix, number, kNumberDigits);
  std::minstd_rand letters(static_cast<std::uint32_t>(seed_ + number));
  while (text.size() + 1 < size_) text += static_cast<char>('a' + letters() % 26);
  return text + '\n';
}

std::optional<std::uint64_t> Messages::number_of(std::string_view reply) const {
  if (reply.size() != size_) return std::nullopt;
  const auto number =
      core::parse_number<std::uint64_t>(reply.substr(kPrefix.size(), kNumberDigits));
  return number && reply == make(*number) ? number : std::nullopt;
}

// A byte that was lost or added leaves one end of the message in place.
Verdict judge_difference(std::string_view sent, std::string_view reply, bool has_echoed) {
  const std::size_t size = std::min(sent.size(), reply.size());
  const std::size_t alike = std::max(count_equal(sent.begin(), reply.begin(), size),
                                     count_equal(sent.rbegin(), reply.rbegin(), size));
  if (has_echoed || sent.size() == reply.size() || 2 * alike > size + 1) return damaged();

  std::string start(reply.substr(0, std::min<std::size_t>(reply.find_first_of("\r\n"), 40)));
  std::ranges::replace_if(
      start, [](char c) { return c < ' ' || c > '~'; }, '.');
  return {Result::not_echo, "another kind of service answers: \"" + start + '"'};
}

Verdict damaged() {
  return {Result::corrupt,
          "the bytes came back changed: a faulty link, or a device that edits them"};
}

}  // namespace tidepool::service::probe
