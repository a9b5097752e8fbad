#pragma once

#include <tensor/io/saved_plan.hpp>
#include <tensor/io/type_code.hpp>

#include <memory>

namespace weft::inline WEFT_TARGET {

/// A name and any expression, which stays lazy and shares its operands' storage: one array of a
/// file that holds several.
class NamedExpression {
 public:
  template <Expression E>
  NamedExpression(std::string name, const E& e)
      : name_(std::move(name)),
        type_(detail::type_code_of<detail::ValueOf<E>>),
        shape_(e.shape().begin(), e.shape().end()),
        node_(std::make_shared<detail::NodeOf<const E&>>(e.node())),
        plan_([](const void* held, bool is_read, detail::Scratch& scratch) -> detail::Plan& {
          const auto& node = *static_cast<const detail::NodeOf<const E&>*>(held);
          return is_read ? detail::saved_plan(node, scratch) : node.plan(scratch);
        }) {}

  const std::string& name() const { return name_; }
  const std::vector<Index>& shape() const { return shape_; }
  detail::TypeCode type() const { return type_; }
  /// It computes nothing unless the plan `is_read`.
  detail::Plan& plan(detail::Scratch& scratch, bool is_read = true) const {
    return plan_(node_.get(), is_read, scratch);
  }

 private:
  std::string name_;
  detail::TypeCode type_;
  std::vector<Index> shape_;
  std::shared_ptr<const void> node_;
  detail::Plan& (*plan_)(const void*, bool, detail::Scratch&);
};

namespace detail {

/// The end of a message about a name that a file lacks: the first few that it has.
inline std::string some_names(const std::vector<std::string>& names) {
  constexpr std::size_t most = 10;
  std::string text;
  for (std::size_t i = 0; i < std::min(names.size(), most); ++i) {
    text += (i == 0 ? "; there are '" : ", '") + names[i] + "'";
  }
  return names.size() > most ? text + ", ..." : text;
}

}  // namespace detail
}  // namespace weft::inline WEFT_TARGET
