// PCGASM stays on the device while each subdomain is one rank's.
#include "application_fixtures.hpp"

namespace test {
namespace {

void on_bar(Application& application) {
  Mat A = application.keep(make_mat(bar(), diffusion_values(1), MATAIJ));
  application.use(A);
  application.change = [A] { set_values(A, bar(), diffusion_values(2)); };
}

TEST_CASE("Each variant of GASM gives stock's iterates on the device", "[sharing][device][redirects]") {
  with_each_placement([] {
    for (const std::string options :
         {"", "-pc_gasm_overlap 2 -ksp_type bicg", "-pc_gasm_overlap 1 -pc_gasm_type basic -sub_pc_factor_levels 1",
          "-pc_gasm_overlap 1 -pc_gasm_type interpolate -sub_pc_type sor",
          "-pc_gasm_overlap 1 -pc_gasm_type none -sub_pc_type jacobi"}) {
      CHECK(check_application("-pc_type gasm " + options, on_bar) < less_than_a_vector);
    }
  });
}

TEST_CASE("GASM with other subdomains or solvers stays on the host", "[sharing][device][redirects]") {
  with_each_placement([] {
    std::vector<std::string> all{"-sub_pc_type lu", "-ksp_type fgmres -sub_ksp_type gmres"};
    if (ranks() > 1) all.emplace_back("-pc_gasm_total_subdomains 1");
    for (const std::string& options : all) {
      CAPTURE(options);
      const auto given = scoped_options("-pc_type gasm " + options);
      Application stock;
      Application adopted;
      const Scalars expected = first_iterates(stock, on_bar);
      const Adopting adopting;
      CHECK(relative_difference(first_iterates(adopted, on_bar), expected) <= 10 * solver_tolerance);
    }
  });
}

}  // namespace
}  // namespace test
