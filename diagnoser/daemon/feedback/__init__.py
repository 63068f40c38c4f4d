"""What people say of a diagnosis, and what is made of that: a case for `diagnoser eval`, a draft rule, and figures."""
