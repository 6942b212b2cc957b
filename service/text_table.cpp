#include "service/text_table.h"

#include <algorithm>

namespace tidepool::service {

std::string text_table(const std::vector<TableRow>& rows, std::size_t first_number) {
  std::vector<std::size_t> widths(rows.front().size());
  for (const TableRow& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const TableRow& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - row[i].size(), ' ');
      text.append(i < first_number ? row[i] + padding : padding + row[i]).append("  ");
    }
    text.erase(text.find_last_not_of(' ') + 1) += '\n';
  }
  return text;
}

}  // namespace tidepool::service
