#include "engine/run/scoring_cache.h"

#include "engine/analysis/report_cache.h"
#include "engine/report/export/json_report.h"
#include "engine/tokenizer/tokenizer.h"

namespace ql {
namespace {

constexpr std::string_view kFolder = "output-error";
constexpr std::string_view kPlain = "output error";
constexpr std::string_view kWithControl = "output error with control";

void addFiles(const Model& model, CacheKey& key) {
    const Checkpoint& checkpoint = model.checkpoint();
    key.add("model");
    for (const auto& file : checkpoint.files)
        key.add(*file);
    for (const std::vector<SourceFile>& files : {checkpoint.config.files, tokenizerFilesOf(checkpoint)}) {
        for (const SourceFile& file : files)
            key.add(file);
    }
}

} // namespace

ScoringCache::ScoringCache(const Model& reference, const ScoredText& text) : m_key(std::in_place) {
    addFiles(reference, m_key->add(text.id));
}

CacheEntry ScoringCache::trace() const {
    return m_key ? CacheEntry(kFolder, *m_key) : CacheEntry();
}

CacheEntry ScoringCache::curvatures() const {
    return m_key ? CacheEntry(kFolder, CacheKey(*m_key).add("curvatures")) : CacheEntry();
}

CacheEntry ScoringCache::entryOf(const Model& candidate, std::string_view kind) const {
    if (!m_key)
        return {};
    CacheKey key = *m_key;
    addFiles(candidate, key.add(kind));
    return {kFolder, key};
}

std::optional<OutputError> ScoringCache::load(const Model& candidate, bool wantsControl) const {
    std::optional<Report> report = wantsControl ? reportIn(entryOf(candidate, kWithControl)) : std::nullopt;
    if (!report)
        report = reportIn(entryOf(candidate, kPlain));
    return report ? std::optional(*report->candidates.front().output) : std::nullopt;
}

void ScoringCache::store(const Model& candidate, const OutputError& output) const {
    if (!output.problem || output.nonFiniteAt)
        entryOf(candidate, output.control ? kWithControl : kPlain)
            .store(reportJson({.candidates = {{.output = output}}}));
}

} // namespace ql
