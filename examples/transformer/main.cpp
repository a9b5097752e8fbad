// Continues a sequence of tokens with a Llama-style model, whose weights have Hugging Face's names.
#define CXXOPTS_NO_REGEX
#include <cxxopts.hpp>
#include <tensor/nn.hpp>
#include <tensor/npy.hpp>
#include <tensor/products.hpp>
#include <tensor/safetensors.hpp>

#include <iostream>

using namespace weft;

namespace {

using Rows = Tensor<float, 2>;
/// (key heads, query heads for each, tokens, width of a head).
using Heads = Tensor<float, 4>;

/// The weights stay in the mapped file, as bfloat16, and are widened as they are multiplied.
class Model {
 public:
  Model(const std::string& path, Index heads, double base, Index most_tokens) : file_(path) {
    const Index width = matrix("model.layers.0.self_attn.q_proj").shape()[0];
    if (heads < 1 || width % (2 * heads) != 0)
      throw Error("the weights do not have that many heads");
    head_ = width / heads;
    key_heads_ = matrix("model.layers.0.self_attn.k_proj").shape()[0] / head_;
    angles_ = outer(arange(most_tokens), pow(base, arange(head_ / 2) * -2.0 / head_));
    while (file_.contains(prefix(keys_.size()) + "input_layernorm.weight")) {
      keys_.push_back(zeros<float>({key_heads_, 1, most_tokens, head_}));
    }
    values_ = keys_;
  }

  /// The scores of the token that follows these, which follow those of the earlier calls.
  Tensor<float, 1> feed(const Tensor<Index, 1>& tokens) {
    Rows x = take(matrix("model.embed_tokens"), tokens, 0);
    for (std::size_t i = 0; i < keys_.size(); ++i) {
      const std::string layer = prefix(i);
      x += attend(normed(x, layer + "input_layernorm"), layer + "self_attn.", keys_[i], values_[i]);
      const Rows h = normed(x, layer + "post_attention_layernorm");
      const Rows inner =
          silu(linear(h, layer + "mlp.gate_proj")) * linear(h, layer + "mlp.up_proj");
      x += linear(inner, layer + "mlp.down_proj");
    }
    seen_ += tokens.size();
    const char* output = file_.contains("lm_head.weight") ? "lm_head" : "model.embed_tokens";
    return linear(normed(Rows(x(range(-1, _), _)), "model.norm"), output)(0, _);
  }

 private:
  static std::string prefix(std::size_t layer) {
    return "model.layers." + std::to_string(layer) + ".";
  }
  View<const bfloat16, 2> matrix(const std::string& name) const {
    return file_.map<bfloat16, 2>(name + ".weight");
  }
  Rows linear(const Rows& x, const std::string& name) const {
    return matmul(x, transpose(matrix(name)));
  }
  Rows normed(const Rows& x, const std::string& name) const {
    return rms_norm(x) * file_.map<bfloat16, 1>(name + ".weight");
  }

  Heads split(const Rows& x) const {
    return permute_dims(reshape(x, {x.shape()[0], key_heads_, -1, head_}), {1, 2, 0, 3});
  }

  /// Turns each pair of numbers, one from each half of a head, by an angle that grows with the
  /// position.
  Heads rotated(const Heads& x) const {
    const auto angles = angles_(range(seen_, seen_ + x.shape()[2]), _);
    const Rows c = cos(angles), s = sin(angles);
    const auto a = x(ellipsis, range(0, head_ / 2)), b = x(ellipsis, range(head_ / 2, _));
    return concat<3>(a * c - b * s, a * s + b * c);
  }

  Rows attend(const Rows& x, const std::string& name, Heads& keys, Heads& values) const {
    const Index count = x.shape()[0], end = seen_ + count;
    const auto fresh = range(seen_, end), all = range(0, end);
    keys(_, _, fresh, _) = rotated(split(linear(x, name + "k_proj")));
    values(_, _, fresh, _) = split(linear(x, name + "v_proj"));
    const Heads queries = rotated(split(linear(x, name + "q_proj"))) / std::sqrt(head_);
    const auto scores = matmul(queries, matrix_transpose(keys(_, _, all, _)));
    const auto earlier = arange(end) <= arange(seen_, end)(_, newaxis);
    // A long prompt goes through this in blocks of rows, so its scores are never all stored.
    const Heads mixed = matmul(softmax(where(earlier, scores, -INFINITY)), values(_, _, all, _));
    return linear(Rows(reshape(permute_dims(mixed, {2, 0, 1, 3}), {count, -1})), name + "o_proj");
  }

  SafetensorsFile file_;
  Index head_, key_heads_, seen_ = 0;
  Tensor<double, 2> angles_;
  std::vector<Heads> keys_, values_;
};

void generate(const cxxopts::ParseResult& arguments) {
  if (arguments.count("tokens") == 0) throw Error("give a model and some tokens; see --help");
  const auto& prompt = arguments["tokens"].as<std::vector<Index>>();
  const Index count = arguments["count"].as<Index>();
  if (count < 1) throw Error("--count must be at least 1");
  Model model(arguments["model"].as<std::string>(), arguments["heads"].as<Index>(),
              arguments["base"].as<double>(), std::ssize(prompt) + count);
  Tensor<Index, 1> tokens = view(prompt);
  Tensor<float, 1> scores;
  for (Index i = 0; i < count; ++i) {
    scores = model.feed(tokens);
    tokens = argmax(scores)(newaxis);
    std::cout << tokens(0) << (i + 1 < count ? ' ' : '\n') << std::flush;
  }
  if (arguments.count("scores") > 0) save_npy(arguments["scores"].as<std::string>(), scores);
}

}  // namespace

int main(int argc, char** argv) try {
  cxxopts::Options options("transformer",
                           "Prints the likeliest tokens after the given ones, under a Llama-style "
                           "model\nwith bfloat16 weights.");
  auto add = options.add_options();
  add("n,count", "How many tokens to add", cxxopts::value<Index>()->default_value("16"));
  add("heads", "The model's num_attention_heads", cxxopts::value<Index>());
  add("base", "Its rope_theta", cxxopts::value<double>()->default_value("10000"));
  add("scores", "Save the last token's scores to this .npy file", cxxopts::value<std::string>());
  add("model", "", cxxopts::value<std::string>())("tokens", "",
                                                  cxxopts::value<std::vector<Index>>());
  add("h,help", "Show this text");
  options.parse_positional({"model", "tokens"});
  options.positional_help("MODEL.safetensors[.index.json] TOKEN...");
  const auto arguments = options.parse(argc, argv);
  arguments["help"].as<bool>() ? void(std::cout << options.help()) : generate(arguments);
} catch (const std::exception& error) {
  std::cerr << "transformer: " << error.what() << '\n';
  return 1;
}
