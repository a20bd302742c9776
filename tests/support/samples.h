#pragma once

#include <span>
#include <string>

// Short files of the kinds that other programs write.
namespace ql::test {

constexpr auto kScriptCsv =
    "format_id,parameter,quantized,storage_dtype,elements,snr_db,max_abs_error,storage_endpoint_rate,sum_abs_error,"
    "sum_squared_error,sum_signed_error,reference_sum_squared,candidate_sum_squared,dot_product\n"
    "int4,blocks.0.wq.weight,True,torch.int8,1048576,20.0,0.5,2.5e-05,1200.5,12.5,-0.25,1250.0,1260.5,1249.0\n"
    "int4,first.weight,False,torch.bfloat16,1024,3030.5,0.0,,0.0,0.0,0.0,1250.0,1250.0,1250.0\n";

constexpr auto kOldLog = R"(Somebody's paste {
model.norm.weight -> output_norm.weight | BF16 | [64]
main: quantizing 'a.gguf' to 'b.gguf' as Q4_0
[   1/   3]  blk.0.ffn_up.weight - [  512,  1024,     1,     1], type =    f16, quantizing to q4_0 .. size =     1.00 MB ->     0.28 MB | hist: 0.044 0.000 0.043 0.025 0.063 0.073 0.081 0.141 0.089 0.141 0.081 0.075 0.069 0.016 0.043 0.016
[ 2/ 3] output_norm.weight - [ 512, 1, 1, 1], type = f32, size = 0.002 MB
[ 3/ 3] output.weight - [ 512, 1024, 1, 1], type = f16, quantizing to q6_K .. size = 1.00 MB -> 0.41 MB | hist:
Sign in to comment
)";

constexpr auto kNewLog = R"(llama_quantize: quantizing 'a.gguf' to 'b.gguf' as Q4_K_M
llama_model_loader: - kv   0:      general.architecture str   = llama
[   1/   4] blk.0.attn_q.weight - [   576,    576,      1,      1], type =    f16,

llama_tensor_get_type : tensor cols 576 x 576 are not divisible by 256, required for q4_K - using fallback quantization q5_0
converting to q5_0 .. size =     0.63 MiB ->     0.22 MiB
[   2/   4] blk.0.ffn_down.weight - [  1536,    576,      1,      1], type =    f16, size =     1.69 MiB ->     0.47 MiB (q4_K)
[   3/   4] blk.0.ffn_up.weight - [   576,   15
)";

constexpr auto kMerge = R"({
  "status": "PASS", "base_dir": "/home/somebody/base", "lora_module_count": 3, "applied_module_count": 2,
  "applied": {
    "layers.0.up": {"base_key": "layers.0.up.weight", "rank": 8, "alpha": 16.0, "scale": 2.0, "shape": [30, 70],
                    "dtype": "torch.bfloat16", "delta_max_abs": 0.0036, "delta_mean_abs": 3.1e-05},
    "layers.1.up": {"rank": "eight"}
  }
})";

/// A file with something to tell.
struct Sample {
    const char* name;
    std::string text;
    const char* conclusion;
};
/// One of each kind.
std::span<const Sample> conclusiveSamples();

} // namespace ql::test
