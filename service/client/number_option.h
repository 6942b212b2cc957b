#pragma once

#include <CLI/Validators.hpp>
#include <string>

#include "core/format.h"
#include "core/text.h"

namespace tidepool::service {

inline constexpr double kDayMs = 86'400'000;

// CLI::Range lets NaN through.
inline CLI::Validator between(double least, double most) {
  return {[=](const std::string& text) {
            const double value = core::parse_number<double>(text).value_or(least - 1);
            if (value >= least && value <= most) return std::string();
            return fmt::format(R"("{}" is not a number from {:.12g} to {:.12g})", text, least,
                               most);
          },
          ""};
}

}  // namespace tidepool::service
