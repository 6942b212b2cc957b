#include "net/cidr.h"

#include "tests/fuzz/fuzz.h"

namespace tidepool::fuzz {
namespace {

using net::Cidr;
using net::IpAddress;

void check_members(const Cidr& block) {
  require(block.contains(block.base), "a block holds its own address");
  for (int bit = 0; bit < 128; ++bit) {
    IpAddress other = block.base;
    other.bytes[bit / 8] ^= 0x80 >> bit % 8;
    const bool inside = bit >= block.bits && other.is_v4() == block.base.is_v4();
    require(block.contains(other) == inside, "the prefix and the family alone decide");
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view text = as_text(data, size);
  const auto block = Cidr::parse(text);
  if (const auto address = IpAddress::parse(text)) {
    require(block == Cidr{*address, 128}, "an address is a block of one");
    require(IpAddress::parse(address->text()) == address, "an address reads back as printed");
  }
  if (!block) return 0;
  require(text.find_first_not_of("0123456789abcdefABCDEF.:/") == text.npos,
          "no stray character is ignored");
  require(block->bits >= (block->base.is_v4() ? 96 : 0) && block->bits <= 128,
          "the prefix fits the family");
  require(Cidr::parse(block->text()) == block, "a block reads back as printed");
  check_members(*block);
  return 0;
}

}  // namespace tidepool::fuzz
