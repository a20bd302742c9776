#pragma once

#include "engine/forward/graph.h"
#include "engine/pairing/roles.h"

namespace ql {

/// A tensor that a model's settings call for.
struct Need {
    Role role;
    Extent extent;
};

/// Hands out the parameters of one place in a model: outside the blocks, one block, or one expert of it. Its methods
/// throw Error for a tensor that is missing, cannot be decoded or has another shape.
class Parameters {
public:
    struct Source {
        const Roles& roles;
        /// If it is set, each tensor is plainly rounded to the format that this model stores it in.
        const Roles* roundedLike = nullptr;
        /// If it is set, it gets the role of each parameter that is handed out or passed over.
        std::set<Role>* used = nullptr;
        /// If it is set, parameters are only listed in it: none is looked for, and none can be opened.
        std::vector<Need>* needs = nullptr;
    };

    explicit Parameters(const Source& source) : m_source(source) {}

    [[nodiscard]] Parameters outsideBlocks() const { return Parameters(m_source); }
    [[nodiscard]] Parameters ofBlock(int64_t block) const;
    [[nodiscard]] Parameters ofExpert(int64_t expert) const;

    [[nodiscard]] bool onlyLists() const { return m_source.needs != nullptr; }
    [[nodiscard]] bool has(std::string_view part) const { return m_source.roles.holderOf(roleOf(part)) != nullptr; }
    [[nodiscard]] Parameter matrix(std::string_view part, int64_t rows, int64_t cols) const;
    [[nodiscard]] Parameter vector(std::string_view part, int64_t size) const { return matrix(part, 1, size); }
    [[nodiscard]] std::optional<Parameter> vectorIfAny(std::string_view part, int64_t size) const;
    /// For a tensor that a file may hold, and that its loader does not use.
    void passOver(std::string_view part) const;

private:
    [[nodiscard]] Role roleOf(std::string_view part) const;

    Source m_source;
    std::optional<int64_t> m_block;
    std::optional<int64_t> m_expert;
};

Shape shapeOfParameter(Extent extent);

/// The role of the embedding or the head, or of the other if the model ties them and stores only that.
Role untied(const Roles& roles, const Role& role);

} // namespace ql
