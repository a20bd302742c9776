#include "engine/formats/claims.h"

#include "engine/core/sorting.h"
#include "engine/core/text.h"

#include <array>

namespace ql {
namespace {

bool concernsActivations(std::string_view suffix) {
    constexpr auto kStarts = std::to_array<std::string_view>({"input_", "output_", "act", "k_", "v_", "scale_input"});
    return std::ranges::any_of(kStarts, [&](std::string_view start) { return suffix.starts_with(start); });
}

} // namespace

std::string_view Layer::suffixOf(size_t part) const {
    return std::string_view(m_weight.parts[part]->name).substr(m_name.size() + 1);
}

const StoredTensor* Layer::find(std::string_view suffix) {
    for (size_t part = 0; part < m_isKnown.size(); ++part) {
        if (suffixOf(part) == suffix) {
            m_isKnown[part] = true;
            return m_weight.parts[part];
        }
    }
    return nullptr;
}

const StoredTensor& Layer::need(std::string_view suffix) {
    if (const StoredTensor* tensor = find(suffix))
        return *tensor;
    throw Error(m_weight.parts.front()->file->name, m_weight.name, concat("its ", suffix, " tensor is missing"),
                Error::Kind::Incomplete);
}

void Layer::refuseLeftovers() const {
    for (size_t part = 0; part < m_isKnown.size(); ++part) {
        if (!m_isKnown[part] && !concernsActivations(suffixOf(part)))
            m_weight.refuse(concat(m_weight.scheme.name(), " with a ", suffixOf(part), " tensor"));
    }
}

Claims::Claims(const Checkpoint& checkpoint) : m_checkpoint(checkpoint), m_taken(checkpoint.tensors.size()) {
    for (const StoredTensor& tensor : checkpoint.tensors)
        m_byLastWord[lastWordOf(tensor.name)].push_back(&tensor);
    m_claimed.weights.reserve(checkpoint.tensors.size()); // what stays unused is never touched
}

const StoredTensor* Claims::findFree(std::string_view layer, std::string_view suffix) const {
    constexpr size_t kNear = 8;
    if (!m_byLastWord.contains(lastWordOf(suffix)))
        return nullptr;
    const std::string name = concat(layer, ".", suffix);
    const std::span<const StoredTensor> all = m_checkpoint.tensors;
    const size_t first = m_near - std::min(m_near, kNear);
    const auto near = all.subspan(first, std::min(2 * kNear, all.size() - first));
    const auto searched = near.front().name <= name && name <= near.back().name ? near : all;
    const auto found = std::ranges::lower_bound(searched, name, {}, &StoredTensor::name);
    if (found == searched.end())
        return nullptr;
    m_near = indexOf(*found);
    return found->name == name && isFree(*found) ? &*found : nullptr;
}

std::vector<std::string_view> Claims::layersWith(std::initializer_list<std::string_view> suffixes) const {
    std::vector<std::string_view> layers;
    for (const std::string_view suffix : suffixes) {
        const auto found = m_byLastWord.find(lastWordOf(suffix));
        for (const StoredTensor* tensor :
             found == m_byLastWord.end() ? std::span<const StoredTensor* const>() : found->second) {
            const std::string_view stem = isFree(*tensor) ? withoutSuffix(tensor->name, suffix) : "";
            if (stem.size() < tensor->name.size() && stem.ends_with('.'))
                layers.push_back(stem.substr(0, stem.size() - 1));
        }
    }
    sortLarge(layers, std::less<>(), std::identity());
    layers.erase(std::ranges::unique(layers).begin(), layers.end());
    return layers;
}

void Claims::add(std::string name, const std::vector<const StoredTensor*>& parts,
                 const std::function<void(Weight&)>& describe) {
    constexpr int64_t kMaxCols = 1 << 22;
    Weight& weight = m_claimed.weights.emplace_back();
    weight.name = std::move(name);
    weight.parts.reserve(parts.size());
    for (const StoredTensor* part : parts) {
        if (part == nullptr)
            continue;
        drop(*part);
        weight.parts.push_back(part);
        if (!weight.problem)
            weight.problem = part->problem;
    }
    if (weight.problem)
        return;
    try {
        describe(weight);
        if (weight.shape && matrixExtent(*weight.shape).cols > kMaxCols) {
            throw weight.parts.front()->error(concat("its rows are longer than the limit of ", kMaxCols, " weights"),
                                              Error::Kind::Unsupported);
        }
    } catch (const Error& error) {
        weight.problem = error;
    }
}

void Claims::addLayer(std::string_view layer, std::string_view codes,
                      const std::function<void(Layer&, Weight&)>& describe) {
    std::vector<const StoredTensor*> parts;
    for (const StoredTensor& tensor : m_checkpoint.startingWith(concat(layer, "."))) {
        const std::string_view rest = std::string_view(tensor.name).substr(layer.size() + 1);
        if (isFree(tensor) && rest != "bias" && (!contains(rest, ".") || rest.starts_with("weight.")))
            parts.insert(rest == codes ? parts.begin() : parts.end(), &tensor);
    }
    if (parts.empty())
        return;
    add(concat(withoutSuffix(layer, ".weight"), ".weight"), parts, [&](Weight& weight) {
        weight.scheme.quantized = true;
        Layer tensors(layer, weight);
        describe(tensors, weight);
        tensors.refuseLeftovers();
    });
}

} // namespace ql
