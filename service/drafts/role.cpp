#include "service/drafts/role.h"

#include <algorithm>
#include <span>
#include <string_view>
#include <vector>

#include "core/text.h"

namespace tidepool::service::drafts {
namespace {

using Words = std::vector<std::string>;

// Lists of words between spaces.
constexpr std::string_view kFileWords = "file files filename filenames fname filepath";
constexpr std::string_view kFolderWords =
    "dir dirs directory directories folder folders dirname cwd root";
constexpr std::string_view kPathWords = "path paths pathname glob";
constexpr std::string_view kFormats =
    "csv tsv xlsx xls json yaml yml toml ini xml html pdf png svg jpg jpeg zip docx parquet txt";
constexpr std::string_view kDocuments = "workbook spreadsheet image images photo attachment";
constexpr std::string_view kInputNames = "in input inputs infile infiles inputfile src";
constexpr std::string_view kOutputNames =
    "o out output outfile outputfile outdir outputdir outpath dest destination dst save export";
constexpr std::string_view kSettingsNames = "config conf cfg configuration settings";
constexpr std::string_view kReadingWords =
    "read load parse input import containing existing check verify validate analyze analyse";

// Such a value holds settings of its own, and one of those may be a path.
constexpr std::string_view kNestedSettings = "config settings option options opts args arguments";

// Names that are as often something else, such as the language to translate to.
constexpr std::string_view kDoubtfulNames =
    "source sources target targets template database db location log cache include exclude base "
    "repo repository project script module model data home cert certificate archive schema f i";

// A name that ends with one of these is not itself a path, as in --output-format.
constexpr std::string_view kPlainEndings =
    "format fmt type encoding charset level mode sheet column columns field title label delimiter "
    "separator sep style host hostname server computername user username language lang version id "
    "message subject size unit currency branch";

bool is_listed(std::string_view word, std::string_view list) {
  while (!list.empty()) {
    if (core::take_word(list) == word) return true;
  }
  return false;
}

bool any_listed(std::span<const std::string> words, std::string_view list) {
  return std::ranges::any_of(words, [&](const std::string& word) { return is_listed(word, list); });
}

// In lower case. "OutFile", "out-file" and "out file" are each two.
Words words_of(std::string_view text) {
  Words words;
  bool after_letter = false, after_small = false;
  for (const char c : text) {
    const char small = core::to_lower(c);
    const bool is_letter = small >= 'a' && small <= 'z';
    if (is_letter && (!after_letter || (after_small && c != small))) words.emplace_back();
    if (is_letter) words.back() += small;
    after_letter = is_letter;
    after_small = is_letter && c == small;
  }
  return words;
}

// Of its name and its metavar, with the ending of a word such as "logfile" as one more.
Words name_words(const Option& option) {
  Words words;
  for (const std::string& word : words_of(option.metavar + ' ' + option.name)) {
    words.push_back(word);
    for (const std::string_view end : {"file", "files", "dir", "dirs", "path", "folder"}) {
      if (word.ends_with(end) && word != end && !is_listed(word, "profile profiles xpath")) {
        words.emplace_back(end);
      }
    }
  }
  return words;
}

// Its help, less the words that only say where something is, as in "the sheet in the workbook".
Words help_words(const Option& option) {
  const Words all = words_of(option.help);
  Words kept;
  std::size_t skip = 0;
  for (const std::string& word : all) {
    const bool names_what_follows =
        kept.empty() || is_listed(kept.back(), "name names path list location set one");
    if (is_listed(word, "of in for inside within each per") && !names_what_follows) {
      skip = 4;
    } else if (skip > 0 && !is_listed(word, "this given specified")) {
      --skip;
    } else {
      skip = 0;
      kept.push_back(word);
    }
  }
  return kept;
}

bool names_a_path(const Words& words) {
  return any_listed(words, kFileWords) || any_listed(words, kFolderWords) ||
         any_listed(words, kPathWords) || any_listed(words, kDocuments);
}

// The first of kFormats that follows a dot.
std::string extension_in(std::string_view text) {
  for (std::size_t dot = text.find('.'); dot != text.npos; dot = text.find('.', dot + 1)) {
    const Words after = words_of(text.substr(dot, 10));
    if (after.empty() || !is_listed(after.front(), kFormats)) continue;
    if (core::to_lower(text.substr(dot + 1)).starts_with(after.front())) return '.' + after.front();
  }
  return {};
}

bool default_looks_like_path(const Option& option) {
  const std::string text = option.default_value ? option.default_value->text : "";
  if (text.find("://") != text.npos || text.find('%') != text.npos) return false;
  const bool has_root = text.size() > 2 && (text[0] == '/' || text[0] == '~' || text[2] == '\\' ||
                                            text.starts_with("\\\\"));
  return text == "." || text == ".." || text.starts_with("./") || text.starts_with(".\\") ||
         text.starts_with("../") || has_root || (!extension_in(text).empty() && text[0] != '.');
}

bool suggests_a_path(const Option& option, const Words& name, const Words& help) {
  const bool is_plain = !name.empty() && is_listed(name.back(), kPlainEndings);
  if (option.kind == Option::Kind::path || default_looks_like_path(option)) return true;
  if (option.uses.size() > (is_plain && option.has(Use::passed) ? 1U : 0U)) return true;
  if (any_listed(name, kNestedSettings)) return true;
  if (is_plain) return names_a_path(words_of(option.metavar));
  if (names_a_path(name) || names_a_path(help) || !extension_in(option.help).empty()) return true;
  const std::string last = name.empty() ? "" : name.back();
  for (const std::string_view list : {kInputNames, kOutputNames, kSettingsNames, kFormats}) {
    if (is_listed(last, list)) return true;
  }
  if (any_listed(help, "where") && any_listed(help, "write save put store find look")) return true;
  return is_listed(last, kDoubtfulNames) &&
         (help.empty() || any_listed(help, "read write load save copy scan open run import"));
}

enum class Direction { unknown, in, out };

Direction direction_if(bool in, bool out) {
  return in == out ? Direction::unknown : in ? Direction::in : Direction::out;
}

Direction direction_of(const Option& option, const Words& name, const Words& help) {
  const bool reads = option.has(Use::read) || option.has(Use::exists);
  const bool writes = option.has(Use::write) || (option.has(Use::fill) && !reads);
  if (reads || writes) return direction_if(reads, writes);
  if (is_named_as_input(option) || is_named_as_output(option)) {
    return direction_if(is_named_as_input(option), is_named_as_output(option));
  }
  if (any_listed(help, "delete remove modify edit update overwrite place move rename")) {
    return Direction::unknown;
  }
  const bool help_reads = any_listed(help, kReadingWords);
  const bool help_writes = any_listed(help, "write written save saved output store export create");
  if (help_reads || help_writes) return direction_if(help_reads, help_writes);
  const bool is_file = any_listed(name, kFileWords) || any_listed(help, kFileWords) ||
                       any_listed(name, kDocuments) || any_listed(name, kFormats);
  return direction_if(is_file && (option.is_positional() || any_listed(name, kSettingsNames)),
                      false);
}

bool is_folder(const Option& option, const Words& name, const Words& help) {
  if (option.has(Use::read) || option.has(Use::write)) return false;
  if (option.has(Use::fill)) return true;
  if (any_listed(name, kFolderWords)) return !any_listed(name, "or");
  const bool may_be_file = any_listed(name, kFileWords) || any_listed(help, kFileWords);
  const bool is_either = may_be_file && any_listed(help, "or and");
  return !is_either && (option.has(Use::folder) || any_listed(help, kFolderWords));
}

// A result's path is passed to every run, so a wrong guess would break them all. For example,
// --out-quotechar takes no path, though its help says "for the output file".
bool surely_takes_a_path(const Option& option, const Words& name, const Words& help) {
  const Words opening(help.begin(), help.begin() + std::min<std::ptrdiff_t>(std::ssize(help), 4));
  return option.required || option.kind == Option::Kind::path || option.has(Use::write) ||
         option.has(Use::fill) || default_looks_like_path(option) || names_a_path(opening) ||
         (!name.empty() && name.back() != "root" &&
          (names_a_path({name.back()}) || is_listed(name.back(), kOutputNames))) ||
         names_a_path(words_of(option.metavar));
}

}  // namespace

bool defaults_to_stream(const Option& option) {
  if (option.default_value) return option.default_value->text == "-";
  const std::string help = core::to_lower(option.help);
  return help.find("stdout") != help.npos || help.find("standard output") != help.npos;
}

bool is_named_as_input(const Option& option) {
  return any_listed(words_of(option.name), kInputNames);
}

bool is_named_as_output(const Option& option) {
  return any_listed(words_of(option.name), kOutputNames);
}

bool is_secret(const Option& option) {
  const Words name = words_of(option.name);
  const bool is_key = name.size() > 1 && name.back() == "key" &&
                      any_listed(name, "api access secret private license");
  return option.kind == Option::Kind::secret || is_key ||
         (!name.empty() &&
          is_listed(name.back(), "password passwd pwd passphrase secret token apikey"));
}

Role role_of(const Option& option) {
  using Kind = Option::Kind;
  if (option.kind == Kind::other || option.name.empty()) return Role::unsupported;
  const bool is_free =
      option.kind == Kind::text || option.kind == Kind::secret || option.kind == Kind::path;
  if (!is_free || !option.choices.empty()) return Role::value;
  if (option.has(Use::code)) return Role::code;
  const Words name = name_words(option), help = help_words(option);
  if (!suggests_a_path(option, name, help)) return Role::value;

  const Direction direction = direction_of(option, name, help);
  const bool folder = is_folder(option, name, help);
  if (direction == Direction::in && !folder && !option.has(Use::alter)) return Role::upload;
  if (direction != Direction::out || option.count != Option::Count::one ||
      !surely_takes_a_path(option, name, help)) {
    return Role::unclear_path;
  }
  // A folder that it both reads and fills holds more than this run's results.
  const bool is_kept = option.has(Use::folder) || option.has(Use::alter);
  if (is_kept && !is_named_as_output(option)) return Role::unclear_path;
  return folder ? Role::result_folder : Role::result_file;
}

std::string extension_for(const Option& option) {
  if (std::string given = extension_in(option.metavar + ' ' + option.help); !given.empty()) {
    return given;
  }
  if (!option.extension.empty()) return option.extension;
  for (const std::string& word : words_of(option.name + ' ' + option.help)) {
    if (is_listed(word, "excel workbook")) return ".xlsx";
    if (is_listed(word, kFormats)) return '.' + word;
  }
  return {};
}

}  // namespace tidepool::service::drafts
