#include <gmock/gmock.h>

#include <random>

#include "core/format.h"
#include "tests/net/multipart_reading.h"

namespace tidepool::net {
namespace {

using testing::HasSubstr;

FormReading read_form(std::string_view body, std::string_view boundary = "b") {
  return {boundary, body, [] { return std::size_t{7}; }};
}

std::optional<std::string> file_name_for(std::string_view parameters) {
  const std::string body =
      fmt::format("--b\r\nContent-Disposition: form-data; {}\r\n\r\n\r\n--b--", parameters);
  const FormReading form = read_form(body);
  EXPECT_EQ(form.parts.at(0).name, "a") << parameters;
  return form.parts.at(0).file_name;
}

// The content is made of bits of the delimiter, so that it often comes close to being one.
TEST(MultipartParser, GivesBackAnyPartsFromPiecesOfAnySize) {
  for (unsigned seed = 0; seed < 2000; ++seed) {
    std::mt19937 random(seed);
    const auto below = [&](std::size_t end) { return random() % end; };
    const std::string boundary = std::string(below(4), '-') + std::string(1 + below(3), 'x');
    const std::string delimiter = "\r\n--" + boundary;
    std::vector<FormPart> parts(below(5));
    std::string body = below(2) ? "" : "a preamble\r\n";
    for (FormPart& part : parts) {
      part.name = std::to_string(random());
      if (below(2)) part.file_name = "a; name=b.csv";
      for (std::size_t bits = below(12); bits > 0; --bits) {
        const std::string longer =
            part.content + (below(4) ? delimiter.substr(0, below(delimiter.size()))
                                     : std::string(1, static_cast<char>(random())));
        if (longer.find(delimiter) == std::string::npos) part.content = longer;
      }
      body += fmt::format(
          "--{}{}\r\nContent-Type: a/b\r\ncontent-disposition: form-data; "
          "name=\"{}\"{}\r\n\r\n{}\r\n",
          boundary, below(2) ? "" : " \t", part.name,
          part.file_name ? "; filename=\"" + *part.file_name + '"' : "", part.content);
    }
    body += "--" + boundary + "--";
    const std::size_t largest = 1 + below(40);
    const auto size = [&] { return 1 + below(largest); };

    const std::string epilogue = below(2) ? "" : "\r\nan epilogue" + delimiter;
    const FormReading whole(boundary, body + epilogue, size);
    ASSERT_TRUE(whole.is_complete && whole.parts == parts)
        << "seed " << seed << ": " << whole.fault;
    ASSERT_FALSE(FormReading(boundary, body.substr(0, below(body.size())), size).is_complete)
        << "seed " << seed;
  }
}

TEST(MultipartParser, ReadsNamesAsEachKindOfClientWritesThem) {
  EXPECT_EQ(file_name_for(R"(name="a")"), std::nullopt);
  EXPECT_EQ(file_name_for(R"(name="a"; filename="")"), "");
  EXPECT_EQ(file_name_for(R"(filename="x.csv"; NAME=a)"), "x.csv");
  EXPECT_EQ(file_name_for(R"(name="a"; filename="C:\new\x.csv")"), R"(C:\new\x.csv)");
  EXPECT_EQ(file_name_for(R"(name="a"; filename="a \"b\".csv")"), R"(a "b".csv)");
  EXPECT_EQ(file_name_for(R"(filename="a\"; name="a")"), R"(a\)");
  EXPECT_EQ(file_name_for(R"(name=a; filename="=?utf-8?B?w6s=?="; filename*=utf-8''%C3%AB)"),
            "\xC3\xAB");
}

TEST(MultipartParser, SaysWhatIsWrongAndKeepsLittle) {
  EXPECT_THAT(read_form("--\r\n", "").fault, HasSubstr("needs a boundary"));
  EXPECT_THAT(read_form("--b\r\n\r\nx\r\n--b--").fault, HasSubstr("no name"));
  EXPECT_THAT(read_form("--bb\r\nContent-Disposition: form-data; name=a\r\n\r\n").fault,
              HasSubstr("holds its boundary"));

  const FormReading endless = read_form("--b\r\nX: " + std::string(100'000, 'x'));
  EXPECT_THAT(endless.fault, HasSubstr("8 KiB"));
  EXPECT_LE(endless.most_held, MultipartParser::kMostHeaderBytes);

  std::string many;
  for (std::size_t i = 0; i <= MultipartParser::kMostParts; ++i) {
    many += "--b\r\nContent-Disposition: form-data; name=a\r\n\r\n\r\n";
  }
  EXPECT_THAT(read_form(many).fault, HasSubstr("2,000 parts"));
}

}  // namespace
}  // namespace tidepool::net
