#pragma once

#include "engine/report/report.h"

namespace ql {

/// A picture on a model card.
struct ImageLink {
    std::string title;
    std::string relativePath;
    /// It stands under the table. The others are folded away at the end.
    bool isMain = false;
};

/// A section for a model card, in Markdown: every file, the findings, and how they were measured.
std::string modelCard(const Report& report, const std::vector<ImageLink>& images);

} // namespace ql
