#pragma once

#include "engine/containers/checkpoint.h"
#include "engine/formats/weight.h"

#include <unordered_map>

namespace ql {

/// The tensors of one module, for a format to pick from. A tensor that it leaves could change what the others mean, so
/// the layer is then refused.
class Layer {
public:
    Layer(std::string_view name, Weight& weight) : m_name(name), m_weight(weight), m_isKnown(weight.parts.size()) {}

    [[nodiscard]] std::string_view name() const { return m_name; }
    /// The tensor `name.suffix`, or null.
    const StoredTensor* find(std::string_view suffix);
    /// The same, but throws Error if it is missing.
    const StoredTensor& need(std::string_view suffix);
    /// Throws Error if a tensor was never asked for, unless it concerns activations only.
    void refuseLeftovers() const;

private:
    [[nodiscard]] std::string_view suffixOf(size_t part) const;

    std::string_view m_name;
    Weight& m_weight;
    std::vector<bool> m_isKnown;
};

struct Claimed {
    std::vector<Weight> weights;
    /// They change or replace the tensors of another model.
    bool isAdapter = false;
};

/// Hands each stored tensor of a checkpoint to the first format that claims it.
class Claims {
public:
    explicit Claims(const Checkpoint& checkpoint);

    [[nodiscard]] const Checkpoint& checkpoint() const { return m_checkpoint; }
    [[nodiscard]] const ModelConfig& config() const { return m_checkpoint.config; }
    [[nodiscard]] bool isFree(const StoredTensor& tensor) const { return !m_taken[indexOf(tensor)]; }
    /// The tensor `layer.suffix`, unless it is absent or claimed.
    [[nodiscard]] const StoredTensor* findFree(std::string_view layer, std::string_view suffix) const;
    /// The layers that have an unclaimed tensor of one of these suffixes, each once.
    [[nodiscard]] std::vector<std::string_view> layersWith(std::initializer_list<std::string_view> suffixes) const;

    /// Claims `parts`, skipping nulls, and lets `describe` fill in the weight. If a part is damaged or `describe`
    /// throws Error, that becomes the weight's problem.
    void add(std::string name, const std::vector<const StoredTensor*>& parts,
             const std::function<void(Weight&)>& describe);
    /// The same for `layer.weight`, with all of the layer's tensors but its bias. `codes` is the suffix of the first.
    void addLayer(std::string_view layer, std::string_view codes, const std::function<void(Layer&, Weight&)>& describe);
    /// Claims a tensor that is part of no weight.
    void drop(const StoredTensor& tensor) { m_taken[indexOf(tensor)] = true; }

    void markAsAdapter() { m_claimed.isAdapter = true; }

    Claimed take() { return std::move(m_claimed); }

private:
    [[nodiscard]] size_t indexOf(const StoredTensor& tensor) const {
        return static_cast<size_t>(&tensor - m_checkpoint.tensors.data());
    }

    const Checkpoint& m_checkpoint;
    std::vector<bool> m_taken;
    Claimed m_claimed;
    std::unordered_map<std::string_view, std::vector<const StoredTensor*>> m_byLastWord;
    /// Where findFree() last looked. Layers are claimed in order, so that the next one is near.
    mutable size_t m_near = 0;
};

} // namespace ql
