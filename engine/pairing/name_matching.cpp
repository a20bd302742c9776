#include "engine/pairing/name_matching.h"

#include "engine/core/name_tables.h"
#include "engine/core/text.h"

#include <unordered_map>

namespace ql {
namespace {

using KeyOf = std::string_view (*)(std::string_view name);

std::string_view asItIs(std::string_view name) {
    return name;
}
std::string_view unwrapped(std::string_view name) {
    return NameTables::builtIn().unwrapped(name);
}
std::string_view withoutFirstWord(std::string_view name) {
    return name.substr(name.find('.') + 1);
}

class Matcher {
public:
    Matcher(const std::vector<Unit>& reference, const std::vector<Unit>& candidate)
        : m_reference(reference), m_candidate(candidate), m_matches(m_reference.size()), m_taken(m_candidate.size()) {}

    /// Both lists are in the same order, so that equal names need no table.
    void pairEqualNames() {
        for (size_t left = 0, right = 0; left < m_reference.size() && right < m_candidate.size();) {
            if (m_reference[left].name == m_candidate[right].name) {
                m_taken[right] = true;
                m_matches[left++] = right++;
            } else {
                ++(naturalLess(m_reference[left].name, m_candidate[right].name) ? left : right);
            }
        }
    }

    /// Pairs the weights that are still free and whose keys are equal and unique, if there are at least `quorum`.
    void pairBy(KeyOf referenceKey, KeyOf candidateKey, size_t quorum = 0) {
        constexpr size_t kAmbiguous = SIZE_MAX;
        std::unordered_map<std::string_view, std::pair<std::optional<size_t>, size_t>> byKey;
        for (size_t i = 0; i < m_candidate.size(); ++i) {
            if (m_taken[i])
                continue;
            if (const auto [slot, isNew] = byKey.try_emplace(candidateKey(m_candidate[i].name), std::nullopt, i);
                !isNew)
                slot->second.second = kAmbiguous;
        }
        std::vector<std::pair<size_t, size_t>> pairs;
        for (size_t i = 0; i < m_reference.size() && !byKey.empty(); ++i) {
            if (const auto slot = byKey.find(referenceKey(m_reference[i].name)); !m_matches[i] && slot != byKey.end())
                slot->second.first = slot->second.first ? kAmbiguous : i;
        }
        for (const auto& [key, slot] : byKey) {
            if (slot.first.value_or(kAmbiguous) != kAmbiguous && slot.second != kAmbiguous)
                pairs.emplace_back(slot.first.value_or(0), slot.second);
        }
        if (pairs.size() < quorum)
            return;
        for (const auto& [left, right] : pairs) {
            m_matches[left] = right;
            m_taken[right] = true;
        }
    }

    std::vector<std::optional<size_t>> takeMatches() { return std::move(m_matches); }

private:
    const std::vector<Unit>& m_reference;
    const std::vector<Unit>& m_candidate;
    std::vector<std::optional<size_t>> m_matches;
    std::vector<bool> m_taken;
};

bool isListed(const std::vector<std::string>& names, std::string_view name) {
    return std::ranges::find(names, unwrapped(name)) != names.end();
}

} // namespace

std::vector<std::optional<size_t>> matchNames(const std::vector<Unit>& reference, const std::vector<Unit>& candidate) {
    Matcher matcher(reference, candidate);
    matcher.pairEqualNames();
    matcher.pairBy(asItIs, asItIs);
    matcher.pairBy(unwrapped, unwrapped);
    // An unknown wrapper (`bert.`) is believed only if it explains most of the model, which `mtp.` never does.
    const size_t majority = std::min(reference.size(), candidate.size()) / 2 + 1;
    matcher.pairBy(withoutFirstWord, asItIs, majority);
    matcher.pairBy(asItIs, withoutFirstWord, majority);
    return matcher.takeMatches();
}

const Weight* findListed(const Model& model, const std::vector<std::string>& names) {
    const auto found =
        std::ranges::find_if(model.weights(), [&](const Weight& weight) { return isListed(names, weight.name); });
    return found == model.weights().end() ? nullptr : &*found;
}

const Weight* findTiedTwin(const Model& model, std::string_view name) {
    const NameTables& tables = NameTables::builtIn();
    const bool isHead = isListed(tables.heads, name);
    // transformers leaves the key out of a config when it has its default, which is to tie.
    if (!(isHead || isListed(tables.embeddings, name)) || !model.checkpoint().config.tiesEmbeddings.value_or(true))
        return nullptr;
    if (findListed(model, isHead ? tables.heads : tables.embeddings) != nullptr)
        return nullptr;
    return findListed(model, isHead ? tables.embeddings : tables.heads);
}

} // namespace ql
