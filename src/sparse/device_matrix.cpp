#include "sparse/device_matrix.hpp"

#include "sparse/blocks.hpp"
#include "sparse/transpose.hpp"

namespace graft {
namespace {

bool is_transposed(Form form) { return form == Form::transposed || form == Form::hermitian; }

std::unique_ptr<Format> compress_rows(Device& device, const HostCsr& host) {
  std::vector<Index> target;
  std::vector<Index> row_start;
  for (Index row = 0; row < host.rows; ++row) {
    if (host.length(row) == 0) continue;
    target.push_back(row);
    row_start.push_back(static_cast<Index>(host.row_start[row]));
  }
  row_start.push_back(host.nonzeros());
  const CsrPattern pattern{static_cast<Index>(target.size()), host.columns, host.nonzeros(),
                           shared(Buffer<Index>(device, row_start)),
                           upload_array<Index>(device, host.column, host.nonzeros(), Ownership::borrow)};
  return make_csr(device, {pattern, upload_values(device, host, Ownership::borrow)},
                  shared(Buffer<Index>(device, target)));
}

}  // namespace

DeviceMatrix::DeviceMatrix(Device& device, const HostCsr& host, Form form, FormatRequest request)
    : device_(device),
      form_(form),
      request_(request),
      rows_(is_transposed(form) ? host.columns : host.rows),
      columns_(is_transposed(form) ? host.rows : host.columns),
      // The transpose of a square matrix mostly has its blocks.
      block_size_(rows_ == host.rows ? detect_block_size(host) : 1) {
  const Logged logged(device, Activity::build_format);
  const ProfilerRange range(device, "GraftBuildFormat");
  if (form == Form::nonempty_rows) {
    format_ = compress_rows(device, host);
    return;
  }
  CsrPattern pattern = upload_pattern(device, host, Ownership::borrow);
  if (is_transposed(form)) {
    Transposition transposition(device, pattern);
    pattern = transposition.pattern;
    origin_ = std::move(transposition.origin);
  }
  SharedValues uploaded;
  const ValueSource values = [&] { return uploaded ? uploaded : uploaded = values_in_form(host); };
  format_ = build_format(device, request_, pattern, block_size_, values);
}

DeviceMatrix::DeviceMatrix(Device& device, const Csr& matrix, Index block_size, FormatRequest request)
    : device_(device),
      form_(Form::plain),
      request_(request),
      rows_(matrix.pattern.rows),
      columns_(matrix.pattern.columns),
      block_size_(block_size) {
  const Logged logged(device, Activity::build_format);
  const ProfilerRange range(device, "GraftBuildFormat");
  format_ = build_format(device, request_, matrix.pattern, block_size_, [&] { return matrix.values; });
}

DeviceMatrix::DeviceMatrix(Device& device, const Csr& matrix, SharedIndices target, Index rows)
    : device_(device),
      form_(Form::nonempty_rows),
      request_(FormatRequest::csr),
      rows_(rows),
      columns_(matrix.pattern.columns),
      block_size_(1),
      format_(make_csr(device, matrix, std::move(target))) {}

DeviceMatrix::~DeviceMatrix() { device_.queue().retire_products(); }

SharedValues DeviceMatrix::values_in_form(const HostCsr& host) const {
  SharedValues plain = upload_values(device_, host, Ownership::borrow);
  if (!is_transposed(form_)) return plain;
  Buffer<Scalar> values = gather(device_, plain->data(), origin_);
  if (form_ == Form::hermitian) device_.for_each(host.nonzeros(), Conjugate{values.data()});
  return shared(std::move(values));
}

void DeviceMatrix::set_values(const HostCsr& host) { set_values(values_in_form(host)); }

void DeviceMatrix::set_values(const SharedValues& values) {
  device_.queue().flush_products();
  const Logged logged(device_, Activity::fill_format);
  const ProfilerRange range(device_, "GraftFillFormat");
  has_tried_rounding_ = false;
  if (format_->refill(values)) return;
  const CsrPattern pattern = format_->pattern();
  format_.reset();
  format_ = build_format(device_, request_, pattern, block_size_, [&] { return values; });
}

const Format& DeviceMatrix::rounded() const {
  if (has_tried_rounding_) return rounded_ ? *rounded_ : *format_;
  const ProfilerRange range(device_, "GraftRoundFormat");
  std::unique_ptr<Format> copy = std::move(rounded_);
  if (format_->gains_by_rounding()) {
    SharedValues values = format_->values();
    if (!copy || !copy->refill(values)) {
      copy.reset();
      copy =
          build_format(device_, {request_, Precision::single}, format_->pattern(), block_size_, [&] { return values; });
    }
    if (copy->bytes() < format_->bytes()) rounded_ = std::move(copy);
  }
  has_tried_rounding_ = true;
  return rounded();
}

void DeviceMatrix::multiply(const char* name, const Product& product, Precision precision) const {
  Operation operation(name, rows_, product.y);
  operation.matrix = precision == Precision::single ? &rounded() : format_.get();
  operation.columns = columns_;
  operation.term[operation.terms++] = {product.x, product.alpha};
  if (product.z != nullptr) operation.term[operation.terms++] = {product.z, product.beta};
  device_.queue().push(operation);
}

}  // namespace graft
