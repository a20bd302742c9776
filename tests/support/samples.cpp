#include "tests/support/samples.h"

#include "engine/core/text.h"

#include <vector>

namespace ql::test {
namespace {

/// attn.wo loses 2 and 4 dB in the last two of eight blocks, and attn.wq only wavers.
std::string degradingCsv() {
    std::string csv = "parameter,quantized,snr_db,abs_error_p50_sampled,abs_error_p99_sampled\n";
    for (int block = 0; block < 8; ++block) {
        csv += concat("blocks.", block, ".attn.wo.weight,True,", block < 6 ? 16 : 26 - 2 * block, ",0.01,0.04\n");
        csv += concat("blocks.", block, ".attn.wq.weight,True,15.", block, ",0.01,0.04\n");
    }
    return csv;
}

constexpr auto kSoundMerge = R"({"status": "PASS", "lora_module_count": 1, "applied_module_count": 1, "applied": {
  "layers.0.up": {"rank": 8, "alpha": 16.0, "scale": 2.0, "shape": [30, 70], "dtype": "torch.bfloat16",
                  "delta_max_abs": 0.0036, "delta_mean_abs": 3e-05}}})";

/// Two layers of 6 kB at 3 bits, beside two tables of 32 kB.
constexpr auto kManifest = R"({
  "embed.weight": {"dtype": "f16", "shape": [128, 128], "offset": 0},
  "lm_head.weight": {"dtype": "f16", "shape": [128, 128], "offset": 32768},
  "layers.0.up": {"quant": "trellis", "K": 3, "n_out": 128, "k_in": 128},
  "layers.0.up.codes": {"dtype": "u32", "shape": [1536], "offset": 65536},
  "layers.1.up": {"quant": "trellis", "K": 3, "n_out": 128, "k_in": 128},
  "layers.1.up.codes": {"dtype": "u32", "shape": [1536], "offset": 71680}
})";

std::string configOfManyNames() {
    std::vector<std::string> entries;
    for (int block = 0; block < 4; ++block) {
        entries.push_back(concat("\"model.layers.", block, R"(.mlp.down_proj": {"bits": 8})"));
        entries.push_back(concat("\"model.layers.", block, R"(.self_attn.v_proj": {"bits": 16})"));
    }
    return concat(R"({"quant_method": "auto-round", "bits": 4, "group_size": 128, "extra_config": {)",
                  join(entries, ", "), "}}");
}

} // namespace

std::span<const Sample> conclusiveSamples() {
    static const std::vector<Sample> samples{
        {"errors.csv", degradingCsv(), "attn.wo degrades in blocks 6-7."},
        {"quantize.log", kOldLog, "The source was already quantized."},
        {"merge.json", kSoundMerge, "Rounding to bf16 takes away an estimated 62% of the adapter's changes."},
        {"quantization_config.json", configOfManyNames(), "The config's 8 entries come to 2 rules."},
        {"manifest.json", kManifest, "Its 3 bits become 9.50 per weight, as 84.2% of its bytes are not quantized."}};
    return samples;
}

} // namespace ql::test
