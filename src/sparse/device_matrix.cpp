#include "sparse/device_matrix.hpp"

namespace graft {
namespace {

bool is_transposed(Form form) { return form == Form::transposed || form == Form::hermitian; }

// The host back end would borrow a pattern, so one that is made here is always copied.
template <class List>
SharedIndices copy_indices(const List& host) {
  if constexpr (std::is_same_v<typename List::value_type, Index>) {
    return std::make_shared<DeviceArray<Index>>(Buffer<Index>(host));
  } else {
    return copy_indices(std::vector<Index>(host.begin(), host.end()));
  }
}

std::unique_ptr<Format> compress_rows(const HostCsr& host) {
  std::vector<Index> target;
  std::vector<Index> row_start;
  for (Index row = 0; row < host.rows; ++row) {
    if (host.length(row) == 0) continue;
    target.push_back(row);
    row_start.push_back(static_cast<Index>(host.row_start[row]));
  }
  row_start.push_back(host.nonzeros());
  const DevicePattern pattern{static_cast<Index>(target.size()), host.columns, host.nonzeros(), copy_indices(row_start),
                              std::make_shared<DeviceArray<Index>>(host.column, host.nonzeros())};
  return make_csr(pattern, upload_values(host), copy_indices(target));
}

}  // namespace

DeviceMatrix::DeviceMatrix(const HostCsr& host, Form form, FormatRequest request)
    : form_(form),
      request_(request),
      rows_(is_transposed(form) ? host.columns : host.rows),
      columns_(is_transposed(form) ? host.rows : host.columns) {
  const Logged logged(Activity::build_format);
  const ProfilerRange range("GraftBuildFormat");
  if (form == Form::nonempty_rows) {
    format_ = compress_rows(host);
    return;
  }
  SharedValues uploaded;
  const ValueSource values = [&] { return uploaded ? uploaded : uploaded = values_in_form(host); };
  if (form == Form::plain) {
    structure_.emplace(host);
    format_ = build_format(request_, *structure_, DevicePattern::upload(host), values);
    return;
  }
  HostTranspose transpose(host);
  origin_ = std::move(transpose.origin);
  structure_.emplace(HostCsr{rows_, columns_, 1, transpose.row_start.data(), transpose.column.data()});
  const DevicePattern pattern{rows_, columns_, host.nonzeros(), copy_indices(transpose.row_start),
                              copy_indices(transpose.column)};
  format_ = build_format(request_, *structure_, pattern, values);
}

DeviceMatrix::~DeviceMatrix() {
  if (running_device()) device().queue().retire_products();
}

SharedValues DeviceMatrix::values_in_form(const HostCsr& host) const {
  if (!is_transposed(form_)) return upload_values(host);
  Buffer<Scalar> values(origin_.size());
  device().upload(values.data(), values.bytes(), [&](void* to, std::size_t offset, std::size_t bytes) {
    const Index* origin = origin_.data() + offset / sizeof(Scalar);
    std::transform(origin, origin + bytes / sizeof(Scalar), static_cast<Scalar*>(to),
                   [&](Index e) { return form_ == Form::hermitian ? conjugate(host.value[e]) : host.value[e]; });
  });
  return std::make_shared<DeviceArray<Scalar>>(std::move(values));
}

void DeviceMatrix::set_values(const HostCsr& host) { set_values(values_in_form(host)); }

void DeviceMatrix::set_values(const SharedValues& values) {
  device().queue().flush_products();
  const Logged logged(Activity::fill_format);
  const ProfilerRange range("GraftFillFormat");
  if (format_->refill(values)) return;
  const DevicePattern pattern = format_->pattern();
  format_.reset();
  format_ = build_format(request_, *structure_, pattern, [&] { return values; });
}

void DeviceMatrix::multiply(const char* name, const Product& product) const {
  Operation operation(name, rows_, product.y);
  operation.matrix = format_.get();
  operation.columns = columns_;
  operation.term[operation.terms++] = {product.x, product.alpha};
  if (product.z != nullptr) operation.term[operation.terms++] = {product.z, product.beta};
  device().queue().push(operation);
}

}  // namespace graft
