#pragma once

#include "engine/pairing/assembler.h"

#include <set>
#include <unordered_map>

namespace ql {

/// What a tensor does in a model, by the names of a Recipe's parts: `attn_q` of block 3, or `output_norm`.
struct Role {
    std::string part;
    std::optional<int64_t> block;
    std::optional<int64_t> expert;

    /// "attn_q of block 3".
    [[nodiscard]] std::string text() const;
    auto operator<=>(const Role&) const = default;
};

/// A model's tensors by their roles, each in one layout whatever the file's: unfused, with a row per output, and in the
/// order and with the values of the Hugging Face original. Folded scales stay in, as they do for a loader.
class Roles {
public:
    /// A model without a config, such as a bare file of weights, takes that of an `original` that is a folder. Throws
    /// Error.
    explicit Roles(ModelPtr model, const ModelPtr& original = nullptr);

    [[nodiscard]] const Model& model() const { return *m_model; }
    /// The one whose config counts.
    [[nodiscard]] const Checkpoint& describer() const { return m_describer->checkpoint(); }
    [[nodiscard]] bool borrowsConfig() const { return m_describer != m_model; }
    /// The stored tensor that holds the role, by itself or among others; null if there is none.
    [[nodiscard]] const Operand* holderOf(const Role& role) const;
    /// Throws Error if it is missing, cannot be decoded or has another shape. With `standIn`, the values are taken from
    /// that, which has the layout of the role's holder.
    [[nodiscard]] Operand operandOf(const Role& role, const Shape& shape, const MatrixPtr& standIn = nullptr) const;
    /// The other way: puts a matrix for each role of one holder together in its layout. Null if one is missing.
    [[nodiscard]] MatrixPtr inStoredLayout(const std::map<Role, MatrixPtr>& parts) const;
    /// The names of the tensors that hold anything but these roles.
    [[nodiscard]] std::vector<std::string> tensorsBeside(const std::set<Role>& roles) const;
    /// True if its tensor holds other roles too.
    [[nodiscard]] bool isFused(const Role& role) const;
    /// True if llama.cpp's converter may cut unused rows off its embedding.
    [[nodiscard]] bool mayBePadded(const Role& role) const;

private:
    struct Holder {
        size_t unit = 0;
        const Recipe* recipe = nullptr;
        size_t part = 0;
    };

    [[nodiscard]] const Holder* find(const Role& role) const;

    ModelPtr m_model;
    ModelPtr m_describer;
    std::vector<Unit> m_units;
    Architecture m_architecture;
    /// For each unit, how many parts it holds.
    std::vector<size_t> m_partCounts;
    std::unordered_map<std::string, Holder> m_holders;
};

} // namespace ql
