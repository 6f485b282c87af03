"""What the deep learners share: encoders, networks, acting, and the gathering of experience."""
