#pragma once

namespace ql {

/// What one tensor's error does to the model's output; docs/harm.md has the method.
struct Harm {
    /// An estimate of the KL divergence that this tensor alone would cause.
    double divergence = 0;
    /// The energy of the output of the tensor's own layer on the reference's inputs, and that of its error.
    double outputSquared = 0;
    double outputSquaredError = 0;

    void merge(const Harm& other) {
        divergence += other.divergence;
        outputSquared += other.outputSquared;
        outputSquaredError += other.outputSquaredError;
    }
    bool operator==(const Harm&) const = default;
};

} // namespace ql
