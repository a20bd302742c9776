#pragma once

#include "tests/support/helpers.h"

// A small sound model to plant faults in.
namespace ql::test {

constexpr int64_t kSide = 128;
constexpr Extent kExtent{kSide, kSide};
constexpr auto kUp = "model.layers.1.mlp.up_proj";
constexpr auto kNorm = "model.layers.1.post_attention_layernorm";

using Values = std::vector<float>;

/// Five blocks of three layers and a norm.
struct Toy {
    std::map<std::string, Values> layers;
    std::map<std::string, Values> norms;
    /// Other float tensors of one axis, by their whole names.
    std::map<std::string, Values> vectors;
    /// The width of layers that differ from the rest.
    std::map<std::string, int> bits;

    explicit Toy(uint64_t seed = 0) {
        for (int block = 0; block < 5; ++block) {
            for (const char* kind : {"self_attn.q_proj", "mlp.gate_proj", "mlp.up_proj"})
                layers[concat("model.layers.", block, ".", kind)] = randomWeights(kExtent, ++seed);
            norms[concat("model.layers.", block, ".post_attention_layernorm")] = randomWeights({1, kSide}, ++seed);
        }
    }

    /// Replaces each weight of a layer by `valueAt(old, row, col)`.
    void change(const std::string& layer, const std::function<float(const Values&, int64_t, int64_t)>& valueAt) {
        const Values old = layers.at(layer);
        for (int64_t i = 0; i < kExtent.area(); ++i)
            layers.at(layer)[i] = valueAt(old, i / kSide, i % kSide);
    }
    /// Multiplies each by `factorAt(row, col)`.
    void multiply(const std::string& layer, const std::function<float(int64_t, int64_t)>& factorAt) {
        change(layer, [&](const Values& old, int64_t row, int64_t col) {
            return old[row * kSide + col] * factorAt(row, col);
        });
    }

    fs::path save(const fs::path& folder, int usualBits = 16) const { // NOLINT(*-nodiscard)
        fs::remove_all(folder);
        ModelFile file;
        for (auto [name, values] : layers) {
            if (const int own = bits.contains(name) ? bits.at(name) : usualBits; own == 16)
                file.addF32(name + ".weight", {kSide, kSide}, values);
            else
                file.addGptq(name, kExtent, values, {own, 32});
        }
        for (const auto& [name, values] : norms)
            file.addF32(name + ".weight", {kSide}, values);
        for (const auto& [name, values] : vectors)
            file.addF32(name, {std::ssize(values)}, values);
        if (usualBits < 16)
            writeGptqConfig(folder, {usualBits, 32});
        return file.save(folder);
    }
};

/// Factors of 0.5, 1 and 2, as a fold might have.
inline float factorOf(int64_t index) {
    return std::ldexp(1.0F, static_cast<int>(index * 7 % 3) - 1);
}

/// "code tensor" of each finding.
inline QString listOf(const Report& report) {
    QStringList lines;
    for (const Finding& finding : report.findings)
        lines << qs(concat(codeName(finding.code), " ", withoutSuffix(finding.tensor, ".weight"))).trimmed();
    return lines.join(", ");
}

} // namespace ql::test
